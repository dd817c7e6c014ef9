//! Finds the programs that the operator can run, and the folders that they need.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Kit, Operator};

/// Version managers: the variable that names each one's folder, and the usual place in the home.
/// Cargo's and Go's homes are not here, since those hold caches that commands must write.
const MANAGERS: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
];

/// Variables that name a toolchain or trusted certificates. What they name is shown.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    "JAVA_HOME", "GOROOT", "DOTNET_ROOT", "ASDF_DIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO",
];

/// Variables that are passed on as they are.
#[rustfmt::skip]
const CHOICES: &[&str] = &[
    "TZ", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "PYENV_VERSION", "RBENV_VERSION", "GOTOOLCHAIN",
    "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "COREPACK_ENABLE_AUTO_PIN", "COREPACK_INTEGRITY_KEYS",
];

/// A folder with one of these is an installation, and is shown whole: a virtual environment, conda,
/// Node, Go, a JDK, Homebrew. Any other folder above a `bin` may be somebody's project.
const INSTALLATION_SIGNS: &[&str] =
    &["pyvenv.cfg", "conda-meta", "include/node", "pkg/tool", "lib/modules", "Cellar"];
/// What is shown of those other folders.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share"];

/// Where an installation keeps registry tokens, or data that is not its own.
const INSTALLATION_SECRETS: &[&str] =
    &["etc/npmrc", "pip.conf", ".condarc", "pkgs/urls.txt", "pkgs/urls", "var"];
#[rustfmt::skip]
const HOME_SECRETS: &[&str] = &[
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config", ".netrc", ".git-credentials", ".npmrc",
    ".yarnrc.yml", ".pypirc", ".pip", ".condarc", ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties",
    ".local/share/keyrings", ".local/share/uv/credentials",
];
const CARGO_SECRETS: &[&str] = &["credentials.toml", "credentials", "config.toml", "config"];
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

pub fn is_toolchain_variable(name: &str) -> bool {
    MANAGERS.iter().map(|(variable, _)| variable).chain(PLACES).chain(CHOICES).any(|it| *it == name)
}

pub fn add(operator: &Operator, kit: &mut Kit) {
    let home = operator.home();
    for (variable, usual) in MANAGERS {
        let folder = operator.place(variable, usual);
        if folder.is_dir() {
            kit.env.push((variable.to_string(), folder.to_string_lossy().into()));
            // Each installed version has settings of its own.
            for versions in [
                "versions",
                "versions/node",
                "tools/image/node",
                "installs/node",
                "installs/nodejs",
            ] {
                entries(&folder.join(versions))
                    .for_each(|version| cover_installation(&version.path(), kit));
            }
            kit.show.push(folder);
        }
    }
    for variable in PLACES.iter().chain(CHOICES) {
        if let Some(value) = operator.get(variable) {
            kit.env.push((variable.to_string(), value.into()));
        }
    }
    kit.show.extend(
        PLACES.iter().filter_map(|variable| operator.get(variable)).flat_map(std::env::split_paths),
    );
    programs(&home, kit);
    default_versions(operator, kit);
    skip_pyenv_rehash(operator, kit);

    let cargo = operator.place("CARGO_HOME", ".cargo");
    kit.cover.extend(CARGO_SECRETS.iter().map(|name| cargo.join(name)));
    kit.cover.extend(HOME_SECRETS.iter().map(|name| home.join(name)));
    kit.cover.extend(SYSTEM_SECRETS.iter().map(PathBuf::from));
    // Service accounts may have a system folder such as / or /usr/sbin for a home.
    if home.parent().is_some() && !is_bin(&home) {
        kit.cover.push(home);
    }
}

/// Shows the folders on PATH, their installations, and what the links in them lead to.
pub fn programs(home: &Path, kit: &mut Kit) {
    // It is compared with real paths.
    let home = home.canonicalize().unwrap_or_else(|_| home.into());
    let (mut waiting, mut seen) = (kit.path.clone(), BTreeSet::new());
    while let Some(folder) = waiting.pop() {
        let Ok(real) = folder.canonicalize() else { continue };
        // The distribution's own folders are large, and need nothing from elsewhere.
        if is_system(&real) && !real.starts_with("/usr/local") {
            kit.show.push(folder);
            continue;
        }
        kit.show.push(folder);
        if home.starts_with(&real) || !seen.insert(real.clone()) {
            continue;
        }
        if let Some(prefix) = real.parent().filter(|_| is_bin(&real) && !is_system(&real)) {
            installation(prefix, &home, kit);
        }
        let links =
            entries(&real).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        // Resolving a link takes a system call per folder, and most plainly lead nowhere new.
        let targets = links.filter_map(|link| fs::read_link(link.path()).ok());
        let leaving = targets.filter(|target| target.iter().count() > 1 && !is_system(target));
        for program in leaving.filter_map(|target| real.join(target).canonicalize().ok()) {
            match program.parent() {
                _ if !program.is_file() || is_system(&program) || program.starts_with(&real) => {}
                Some(parent) if is_bin(parent) => waiting.push(parent.into()),
                // A package under /opt keeps its parts beside the program.
                _ if program.starts_with("/opt") => kit.show.push(program.iter().take(3).collect()),
                _ => kit.show.push(program),
            }
        }
    }
}

fn installation(prefix: &Path, home: &Path, kit: &mut Kit) {
    if home.join(".local").canonicalize().is_ok_and(|local| local == prefix) {
        // Its `share` holds every application's data.
        kit.show.push(prefix.join("lib"));
    } else if INSTALLATION_SIGNS.iter().any(|sign| prefix.join(sign).exists()) {
        kit.show.push(prefix.into());
        cover_installation(prefix, kit);
    } else if prefix != home {
        kit.show.extend(BESIDE_BIN.iter().map(|name| prefix.join(name)));
    }
}

fn cover_installation(prefix: &Path, kit: &mut Kit) {
    kit.cover.extend(INSTALLATION_SECRETS.iter().map(|name| prefix.join(name)));
}

/// asdf and mise look in the home for the versions to use where a project names none.
fn default_versions(operator: &Operator, kit: &mut Kit) {
    if let Ok(versions) = fs::read_to_string(operator.home().join(".tool-versions")) {
        kit.files.push((".tool-versions".into(), versions));
    }
    let mise = fs::read_to_string(operator.config("mise/config.toml")).ok();
    if let Some(mut mise) = mise.and_then(|text| text.parse::<toml::Table>().ok()) {
        mise.retain(|key, _| key == "tools");
        kit.files.push((".config/mise/config.toml".into(), mise.to_string()));
    }
}

/// pyenv follows `pip install` with a rewrite of its shims, whose failure would fail the install.
fn skip_pyenv_rehash(operator: &Operator, kit: &mut Kit) {
    const HOOK: &str =
        "case $PYENV_COMMAND in pip*) pyenv-rehash() { :; }; export -f pyenv-rehash ;; esac\n";
    if operator.place("PYENV_ROOT", ".pyenv").is_dir() {
        kit.files.push((".config/pyenv.d/exec/skip-rehash.bash".into(), HOOK.into()));
        kit.home_env.push(("PYENV_HOOK_PATH", ".config/pyenv.d"));
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn is_bin(folder: &Path) -> bool {
    ["bin", "sbin", "condabin"].iter().any(|name| folder.ends_with(name))
}

fn is_system(path: &Path) -> bool {
    ["/usr", "/bin", "/sbin", "/nix/store", "/gnu/store"]
        .iter()
        .any(|system| path.starts_with(system))
}
