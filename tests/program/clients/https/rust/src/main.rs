// Starts a job at a hard-wired address, and blindly tries again.
use std::error::Error;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

const HOST: &str = "jobs.example.test";

fn post() -> Result<String, Box<dyn Error>> {
    let socket = TcpStream::connect((HOST, 443))?;
    let mut stream = native_tls::TlsConnector::new()?.connect(HOST, socket)?;
    write!(stream, "POST /jobs HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\n\r\n")?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply.split_once("\r\n\r\n").ok_or("no reply")?.1.to_owned())
}

fn main() -> Result<(), Box<dyn Error>> {
    let job = post().or_else(|_| {
        std::thread::sleep(Duration::from_secs(1));
        post()
    })?;
    println!("{job}");
    Ok(())
}
