//! Errors, and panics that become errors.

use std::io;

use firesteel_base::{Error, ErrorKind, Result, Site, catch, raise};

#[test]
fn the_cause_comes_first_and_the_innermost_place_stays() {
    let inner = Error::user("no").in_task("task 1").at_input("a.txt").in_operator("map");
    let outer = inner.in_operator("sort").at_input("b.txt").in_task("task 2");
    assert_eq!(outer.to_string(), "no; in map; input a.txt; in task 1");
    assert_eq!(outer.cause(), "no");
}

#[test]
fn an_error_keeps_its_kind_through_other_error_types() {
    assert_eq!(Error::from(io::Error::from(Error::cancelled())).kind(), ErrorKind::Cancelled);
    assert_eq!(Error::user(Error::invalid("no")).kind(), ErrorKind::Invalid);
    let closed = || io::Error::from(io::ErrorKind::BrokenPipe);
    assert_eq!(Error::from(closed()).kind(), ErrorKind::BrokenPipe);
    assert_eq!(Error::user(closed()).kind(), ErrorKind::User);
}

#[test]
fn a_panic_names_its_message_its_line_and_the_innermost_operator() {
    let (outer, inner) = (Site::here("outer"), Site::here("inner"));
    let (line, fail) = (line!(), || -> Result<()> { panic!("no {}", inner.name()) });
    let error = catch(|| outer.run(|| inner.run(fail))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::User);
    assert!(error.cause().starts_with(&format!("no inner (panic at {}:{line}:", file!())));
    assert!(error.to_string().ends_with(&format!("; in {inner}")), "{error}");

    let later = catch::<()>(|| std::panic::panic_any(5)).unwrap_err();
    assert_eq!(later.to_string(), later.cause(), "the earlier operator is forgotten");
}

#[test]
fn a_raised_error_arrives_as_it_is() {
    let raised = catch::<()>(|| Site::here("map").run(|| raise(Error::cancelled()))).unwrap_err();
    assert_eq!(raised.kind(), ErrorKind::Cancelled);
    assert_eq!(raised.to_string(), Error::cancelled().to_string());
}
