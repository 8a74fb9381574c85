//! Refuses to build a wheel that would silently lack `loadkin.streams` or `loadkin.batch`.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for package in ["streams", "batch"] {
        let link = format!("python/loadkin/{package}");
        if !Path::new("../..").join(&link).join("__init__.py").is_file() {
            println!(
                "cargo::error={link} must be a symbolic link to ../../{package}: \
                 clone with `git clone -c core.symlinks=true`"
            );
        }
    }
}
