//! Confinement on macOS, through `sandbox-exec`. It has never been run there.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Confinement, SYSTEM_SOCKETS, real_paths};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub(super) fn means() -> super::Means {
    let works = super::can_start(Confinement::default()).then(|| "Seatbelt (untested)".to_owned());
    let [files, truncation, sockets, signals] = std::array::repeat(works);
    super::Means { files, truncation, sockets, signals }
}

/// The words to put before a command. Paths go in parameters, so that none is read as a rule.
pub(crate) fn prefix(confinement: &Confinement) -> Vec<OsString> {
    let real = confinement.resolved();
    let mut words = vec![OsString::from(PROGRAM)];
    // The last rule that matches wins.
    let mut profile = String::from(
        "(version 1) (allow default) (deny file-write*) (deny network-outbound (remote unix-socket))
(allow file-write* (regex #\"^/dev/(fd/|ttys)\"))
(deny mach-lookup (global-name \"com.apple.SecurityServer\"))\n",
    );
    if !real.may_signal {
        profile += "(deny signal) (allow signal (target same-sandbox))\n";
    }
    let rules: [(&str, &str, &[PathBuf]); 5] = [
        ("allow", "", &real_paths(&SYSTEM_SOCKETS)),
        ("allow", "file-write*", &real.writable),
        ("deny", "file-write*", &real.protected),
        ("deny", "file-write* file-read-data", &real.hidden),
        ("allow", "file-write* file-read-data", &real.own),
    ];
    for (verdict, operations, paths) in rules {
        for path in paths {
            let name = format!("P{}", words.len());
            let place = format!("(subpath (param \"{name}\"))");
            profile += &format!("({verdict} network-outbound (remote unix-socket {place}))\n");
            if !operations.is_empty() {
                profile += &format!("({verdict} {operations} {place})\n");
            }
            words.push(
                [format!("-D{name}=").into(), path.as_os_str().to_owned()].into_iter().collect(),
            );
        }
    }
    words.extend(["-p".into(), profile.into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_out_of_the_profile_and_the_workspace_has_the_last_word() {
        let top = tempfile::tempdir().unwrap();
        let (top, name) = (top.path().canonicalize().unwrap(), "\") (allow default");
        std::fs::create_dir(top.join(name)).unwrap();
        let confinement =
            Confinement { own: vec![top.join(name)], protected: vec![top], ..Default::default() };
        let words = prefix(&confinement);
        let [.., own, _, profile] = words.as_slice() else { panic!("{words:?}") };
        let (own, profile) = (own.to_str().unwrap(), profile.to_str().unwrap());
        assert!(own.ends_with(name));
        assert_eq!(profile.matches("allow default").count(), 1);
        let parameter = own.trim_start_matches("-D").split('=').next().unwrap();
        let last =
            format!("(allow file-write* file-read-data (subpath (param \"{parameter}\")))\n");
        assert!(profile.ends_with(&last), "{profile}");
    }
}
