//! The contract as files, and the world that one plugin builds against.

use std::path::Path;

use include_dir::{Dir, include_dir};
use towpath_registry::{Permissions, Point};

use crate::{Result, write_if_changed};

static PACKAGES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit/deps");

/// Writes every package to `deps/`, and the world `plugin` to `world.wit`.
///
/// The world imports only what `permissions` allow, as some toolchains import all of a world.
pub fn write_contract(folder: &Path, exports: &[Point], permissions: &Permissions) -> Result<()> {
    let (mut imports, mut exported) = (String::new(), String::new());
    for file in PACKAGES.files() {
        write_if_changed(&folder.join("deps").join(file.path()), file.contents())?;
        let text = String::from_utf8_lossy(file.contents());
        let package = text.lines().find_map(|line| {
            line.strip_prefix("package towpath:")?.strip_suffix(';')?.split_once('@')
        });
        let (name, version) = package.expect("each file names its package");
        if exports.iter().any(|point| point.to_string() == name) {
            exported += &format!("    export towpath:{name}/{name}@{version};\n");
        } else if name != "types" && permissions.allows_import(name) == Some(true) {
            imports += &format!("    import towpath:{name}/{name}@{version};\n");
        }
    }
    let world = format!(
        "// Generated from plugin.toml.\npackage local:plugin;\n\nworld plugin {{\n{imports}\n{exported}}}\n"
    );
    write_if_changed(&folder.join("world.wit"), world.as_bytes())
}
