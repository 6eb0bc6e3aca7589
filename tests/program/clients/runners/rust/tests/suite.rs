use sandbox::run;

#[test]
fn runs() {
    assert!(run("./status", 1).is_ok());
}

#[test]
fn counts() {
    assert_eq!(run("./list", 1).unwrap(), 5);
}

#[test]
fn counts_again() {
    assert_eq!(run("./other", 1).expect("it runs"), 5);
}

#[test]
fn retries() -> Result<(), String> {
    run("./migrate", 2).map(drop)
}
