//! The file by which a service manager keeps the daemon running.

use std::path::PathBuf;

use towpath_registry::{Home, write_atomically};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Default for Manager {
    fn default() -> Self {
        if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd }
    }
}

impl Manager {
    pub(super) fn file(self) -> Result<PathBuf> {
        let home = std::env::home_dir().ok_or_else(|| Error::environment("HOME is not set"))?;
        let config =
            std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|own| own.is_absolute());
        Ok(match self {
            Self::Systemd => {
                config.unwrap_or_else(|| home.join(".config")).join("systemd/user/towpath.service")
            }
            Self::Launchd => home.join("Library/LaunchAgents/towpath.daemon.plist"),
        })
    }

    pub(super) fn enable_command(self) -> &'static str {
        match self {
            Self::Systemd => {
                "systemctl --user daemon-reload && systemctl --user enable --now towpath.service"
            }
            Self::Launchd => {
                "launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/towpath.daemon.plist"
            }
        }
    }

    pub(super) fn install(self, home: &Home) -> Result<()> {
        Ok(write_atomically(&self.file()?, self.text(home)?.as_bytes())?)
    }

    /// Whether the file starts this program for this home, whatever else the user has changed in it.
    pub(super) fn is_current(self, home: &Home) -> bool {
        let text = self.file().and_then(|file| Ok(fs_err::read_to_string(file)?));
        text.is_ok_and(|text| self.command(home).is_ok_and(|command| text.contains(&command)))
    }

    fn command(self, home: &Home) -> Result<String> {
        let as_text = |path: PathBuf| {
            let text =
                path.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned);
            text.ok_or_else(|| Error::usage(format!("a service file cannot name {path:?}")))
        };
        let (program, folder) = (as_text(std::env::current_exe()?)?, as_text(home.daemon())?);
        let words = [&program, "daemon", "serve", "--stay", "--folder", &folder];
        Ok(match self {
            Self::Systemd => {
                let escaped =
                    |word: &str| word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
                // The `:` keeps `$` from naming a variable.
                let [program, rest @ ..] = words.map(escaped);
                format!("\":{program}\" \"{}\"", rest.join("\" \""))
            }
            Self::Launchd => {
                let escaped = |word: &str| {
                    word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
                };
                words.map(|word| format!("<string>{}</string>", escaped(word))).concat()
            }
        })
    }

    /// Either way, workers outlive the daemon.
    fn text(self, home: &Home) -> Result<String> {
        let command = self.command(home)?;
        Ok(match self {
            Self::Systemd => format!(
                "[Unit]
Description=Admits and starts towpath's workers

[Service]
ExecStart={command}
Restart=on-failure
KillMode=process
OOMPolicy=continue
Delegate=memory
DelegateSubgroup=daemon

[Install]
WantedBy=default.target
"
            ),
            Self::Launchd => format!(
                r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>towpath.daemon</string>
  <key>ProgramArguments</key><array>{command}</array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#
            ),
        })
    }
}
