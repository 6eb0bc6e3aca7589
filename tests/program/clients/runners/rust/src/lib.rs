// With FIXED set, `run` checks the exit code and does not retry.
use std::io::{Read, Write};

fn send(command: &str) -> std::io::Result<String> {
    let url = std::env::var("MISFIRE_SANDBOX_URL").unwrap();
    let mut stream = std::net::TcpStream::connect(&url["http://".len()..])?;
    let body = format!(r#"{{"waitForCompletion": true, "command": "{command}"}}"#);
    let request = format!("POST /process HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply)
}

pub fn run(command: &str, attempts: u32) -> Result<usize, String> {
    let fixed = std::env::var("FIXED").is_ok();
    let mut reply = String::new();
    for _ in 0..if fixed { 1 } else { attempts } {
        if reply.is_empty() {
            reply = send(command).unwrap_or_default();
        }
    }
    if fixed && !reply.contains(r#""exitCode":0"#) {
        return Err("it failed".into());
    }
    let (_, output) = reply.split_once(r#""stdout":""#).ok_or("no reply")?;
    Ok(output.split(r#"\n""#).next().unwrap().split(r"\n").count())
}

#[test]
fn plain() {
    assert_eq!(1 + 1, 2);
}
