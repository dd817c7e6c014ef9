//! Where a repository lives: a url, or a folder on this machine.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::git::Git;
use crate::text;

#[derive(Clone)]
pub(crate) struct Origin {
    /// As git takes it: a url, or an absolute path.
    pub url: String,
    pub folder: Option<PathBuf>,
}

impl Origin {
    /// A relative path starts at `start`.
    pub fn new(url: &str, start: &Path) -> Result<Self> {
        validate(url).map_err(|why| Error::Final(why.into()))?;
        // Git's own rule: a colon before any slash makes a url.
        if url.split('/').next().is_some_and(|first| first.contains(':')) {
            return Ok(Self {
                url: url.into(),
                folder: url.strip_prefix("file://").map(Into::into),
            });
        }
        let folder: PathBuf = start.join(expand_home(Path::new(url))).components().collect();
        Ok(Self { url: folder.to_string_lossy().into_owned(), folder: Some(folder) })
    }

    /// A folder name that is this url's alone and that a person can recognise.
    pub fn id(&self) -> String {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git");
        let last = path.rsplit(['/', ':']).next().unwrap_or_default();
        let name = last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40);
        format!("{}-{}", name.collect::<String>(), text::digest([&self.url]))
    }

    /// The scheme, host and port of an HTTP(S) url.
    pub fn http_server(&self) -> Option<String> {
        let (scheme, rest) = self.url.split_once("://")?;
        let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        ["http", "https"].contains(&scheme).then(|| format!("{scheme}://{host}"))
    }
}

pub fn expand_home(path: &Path) -> PathBuf {
    let below_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    below_home.map_or(path.into(), |(rest, home)| home.join(rest))
}

/// A url as it is; for a folder, the absolute top of the repository that holds it.
pub async fn locate(path_or_url: &str, cwd: &Path) -> Result<String> {
    let folder = match Origin::new(path_or_url, cwd)?.folder {
        Some(folder) if !path_or_url.starts_with("file://") => folder,
        _ => return Ok(path_or_url.into()),
    };
    let fix = "Name a repository's folder or url with --repo.";
    if !folder.is_dir() {
        return Err(Error::Final(format!("{} is not a folder. {fix}", folder.display())));
    }
    let mut complaint = String::new();
    // A bare repository has no top level.
    for question in ["--show-toplevel", "--absolute-git-dir"] {
        let output = Git::as_operator(&folder).args(["rev-parse", question]).output().await?;
        if output.status.success() {
            return Ok(output.value.trim_end_matches('\n').into());
        }
        complaint = output.stderr;
    }
    Err(Error::Final(match complaint.contains("not a git repository") {
        true => format!("{} is not in a git repository. {fix}", folder.display()),
        false => format!("git cannot use {}: {complaint}", folder.display()),
    }))
}

/// Whether `path_or_url` is a checkout with changes to its tracked files that are in no commit.
pub async fn has_uncommitted(path_or_url: &str, cwd: &Path) -> bool {
    let Ok(Origin { folder: Some(folder), .. }) = Origin::new(path_or_url, cwd) else {
        return false;
    };
    let status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"];
    Git::as_operator(&folder).args(status).text().await.is_ok_and(|it| !it.is_empty())
}

/// Says what is wrong with a url without repeating it, since it may hold a secret.
pub(crate) fn validate(url: &str) -> Result<(), &'static str> {
    if url.trim().is_empty() || url.starts_with('-') || url.contains(char::is_control) {
        return Err("this is neither a repository's url nor its folder");
    }
    let Some((scheme, rest)) = url.split_once("://") else { return Ok(()) };
    let authority = rest.split('/').next().unwrap_or(rest);
    let user = authority.rsplit_once('@').map_or("", |(user, _)| user);
    // A password with a slash in it looks like a host whose port is no number.
    let port = authority.split_once(':').filter(|_| !authority.contains(['@', '[']));
    let cut = rest.contains('@') && port.is_some_and(|(_, port)| port.parse::<u16>().is_err());
    // Forges also take a token in place of the user name.
    let token = scheme.to_ascii_lowercase().contains("http") && user.len() >= 20;
    if user.contains(':') || cut || token {
        return Err("the url holds a password or token: remove it, and keep it in a git \
                    credential helper or use ssh");
    }
    Ok(())
}
