//! Sleeps for 300 s, and then makes a request with the timeout given, as SO_RCVTIMEO.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, process, thread};

fn main() {
    let start = Instant::now();
    thread::sleep(Duration::from_secs(100));
    let (_sender, receiver) = mpsc::channel::<()>();
    assert!(receiver.recv_timeout(Duration::from_secs(200)).is_err());

    let limit = Some(Duration::from_secs(
        env::args().nth(1).unwrap().parse().unwrap(),
    ));
    let url = env::var("MISFIRE_SANDBOX_URL").unwrap();
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(limit).unwrap();
    assert_eq!(stream.read_timeout().unwrap(), limit);
    // Two writes on a connection that has been used, so that Nagle's algorithm holds the second.
    for target in ["/health", "/process"] {
        stream
            .write_all(format!("GET {} HTTP/1.1\r\nHost: x\r\n", target).as_bytes())
            .unwrap();
        stream.write_all(b"\r\n").unwrap();
        if let Err(error) = stream.read(&mut [0; 4096]) {
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
            eprintln!("timeout at {}", start.elapsed().as_secs());
            process::exit(1);
        }
    }
}
