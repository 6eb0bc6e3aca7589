//! Starts ./job, and again if that fails. With an argument, it first makes marked requests.

use std::io::Result;
use std::process::Command;
use std::{env, thread};

#[path = "vendor/http.rs"]
mod http;

fn make_marked_requests() -> Result<()> {
    let mut threads = Vec::new();
    for _ in 0..20 {
        threads.push(thread::spawn(|| http::post(&mut http::open()?, "echo @")));
        threads.push(thread::spawn(|| http::post(&mut http::open()?, "echo @")));
        threads.push(thread::spawn(|| http::post(&mut http::open()?, "echo @")));
    }
    for thread in threads {
        thread.join().unwrap()?;
    }
    let mut kept = http::open()?;
    http::post(&mut kept, "echo @")?;
    http::post(&mut kept, "echo @")?;
    let curl = r#"curl -s $MISFIRE_SANDBOX_URL/process -d "{\"command\": \"$0\"}""#;
    Command::new("sh").args(["-c", curl, "echo @"]).output()?;
    Ok(())
}

#[inline(never)]
fn run(command: &str) -> Result<()> {
    http::post(&mut http::open()?, command) // sends
}

fn with_retry<Text: AsRef<str>>(command: Text) {
    for _ in 0..3 {
        let outcome = run(command.as_ref()); // retries
        if outcome.is_ok() {
            return;
        }
        println!("lost");
    }
}

fn main() {
    if env::args().len() > 1 {
        make_marked_requests().unwrap();
    }
    with_retry("./job"); // begins
    println!("done");
}
