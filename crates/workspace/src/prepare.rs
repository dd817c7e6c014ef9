//! Running `prepare` on the base commit, with the network and the secrets that only it gets.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sandbox::{Layer, Network, Plan, Sandbox};

use crate::error::{At, Error, Result};
use crate::settings::Author;
use crate::setup::{self, Setup};
use crate::text::{self, Secrets};
use crate::{files, snapshot};

pub(crate) const MINUTES: u16 = 10;

/// Why there is no prepared tree.
#[derive(Clone)]
pub(crate) struct Failure(pub String);

pub(crate) struct Prepare<'a> {
    pub setup: &'a Setup,
    /// Empty for a snapshot of the bare checkout.
    pub command: &'a str,
}

impl Prepare<'_> {
    /// Tickets share the result, so a Ticket's own variable is set only if the command names it.
    fn env(&self) -> Vec<(String, String)> {
        let spec = &self.setup.spec;
        let words = || self.command.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let named = spec.env.iter().filter(|(name, _)| words().any(|word| word == name));
        spec.repo.env.clone().into_iter().chain(named.cloned()).collect()
    }

    /// Equal for two commits that can share what was prepared. `locks` is their lock files' digest.
    pub fn key(&self, locks: &str) -> String {
        let env = self.env().into_iter().map(|(name, value)| format!("{name}={value}"));
        let secrets = self.setup.spec.prepare_secrets.iter().map(|(name, _)| name.clone());
        // The snapshot's git settings name the author.
        let Author { name, email } = self.setup.spec.repo.author.clone();
        // Version managers put the toolchain's version in the path.
        let path = std::env::var("PATH").unwrap_or_default();
        text::digest(
            [self.command.into(), locks.into(), name, email, path]
                .into_iter()
                .chain(env)
                .chain(secrets),
        )
    }

    /// Makes the `attempt`, and returns why a detected `prepare` failed: a guess must not stop work
    /// that may need nothing installed. That excuse lasts, since a remote workspace is made anew for
    /// each turn and would wait for the same failure every time.
    pub async fn excusing(
        &self,
        attempt: impl Future<Output = Result<Result<(), Failure>>>,
    ) -> Result<Option<String>> {
        let is_guess = self.setup.spec.repo.prepare.is_none();
        if is_guess && let Some(earlier) = files::load(&self.excuse_path())? {
            return Ok(Some(earlier));
        }
        let Err(Failure(why)) = attempt.await? else { return Ok(None) };
        if !is_guess {
            return Err(Error::Final(format!("The repository's `prepare` needs mending: {why}")));
        }
        files::save(&self.excuse_path(), &why)?;
        Ok(Some(why))
    }

    fn excuse_path(&self) -> PathBuf {
        let Setup { home, spec, site, survey, .. } = self.setup;
        let key = text::digest([site.id(), &self.key(&survey.locks)]);
        home.work.join(&spec.name).join(format!("unprepared-{key}.json"))
    }

    /// Makes the prepared tree of `dir`, and writes the command's output to `log`.
    pub async fn run(
        &self,
        dir: &Path,
        log: &Path,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Result<(), Failure>> {
        let setup = self.setup;
        let (tree, objects) = (snapshot::empty_tree(dir)?, setup.mirror.shared());
        let plan = setup.plan(dir, Layer::Plain(tree.clone()), &objects);
        let output = plan.output.clone();
        let sandbox =
            Sandbox::start(Plan { env: self.env(), network: Network::Prepare, ..plan }).await?;
        let (checkout, is_remote) = (setup.checkout(&sandbox), setup.site.is_remote());
        if is_remote {
            checkout.supply_all(&objects, setup.base.commit.as_deref().into_iter(), None).await?;
        }
        let outcome = self.run_in(&sandbox, log, progress).await?;
        if is_remote && outcome.is_ok() {
            checkout.fetch_tree(dir).await?;
        }
        sandbox.close().await;
        // Unlike the log, this still has any secret that was printed.
        fs::remove_dir_all(&output).at(&output)?;
        if outcome.is_err() {
            return Ok(outcome);
        }
        let values = self.secrets();
        match files::blocking(move || find_secret(&tree, &values).at(&tree)).await? {
            None => Ok(Ok(())),
            Some(path) => Err(Error::Final(format!(
                "`prepare` left one of its `prepare_secrets` in {}, where a Worker could read it: \
                 remove that file at the end of the command",
                path.display()
            ))),
        }
    }

    /// Leaves the sandbox's checkout prepared, and at the base commit.
    pub async fn run_in(
        &self,
        sandbox: &Sandbox,
        log: &Path,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Result<(), Failure>> {
        let Self { setup, command } = *self;
        if !command.is_empty() {
            progress(&format!("Preparing: {command}"));
        }
        let checkout = setup.checkout(sandbox);
        checkout.move_to(setup.base.commit.as_deref(), None, &setup.base).await?;
        let run = setup::run(sandbox, command, &setup.spec.prepare_secrets, MINUTES).await?;
        let whole = sandbox.log(run.job).await;
        let printed = whole.map_or(run.output, |bytes| String::from_utf8_lossy(&bytes).into());
        let printed = Secrets::new(self.secrets().iter().map(String::as_str)).redact(&printed);
        fs::write(log, format!("$ {command}\n{printed}\n[{}]\n", run.status)).at(log)?;
        if !run.passed {
            // This may be posted anywhere, so it does not say where the home is.
            let log = log.strip_prefix(&setup.home.dir).unwrap_or(log).display();
            let (status, end) = (run.status, text::tail(&printed, 1500));
            return Ok(Err(Failure(format!(
                "`{command}` failed ({status}). Its log is {log} in the home, and ends:\n{end}"
            ))));
        }
        checkout.ignore_untracked().await?;
        checkout.move_to(setup.base.commit.as_deref(), None, &setup.base).await.map(Ok)
    }

    fn secrets(&self) -> Vec<String> {
        self.setup.spec.prepare_secrets.iter().map(|(_, value)| value.clone()).collect()
    }
}

/// A file of `tree` that holds one of `values`.
fn find_secret(tree: &Path, values: &[String]) -> io::Result<Option<PathBuf>> {
    let secrets = Secrets::new(values.iter().map(String::as_str));
    let Some(overlap) = secrets.longest() else { return Ok(None) };
    let (mut found, mut window) = (None, Vec::new());
    files::walk(tree, |path, kind| {
        if kind.is_file() && found.is_none() {
            let mut file = File::open(path)?;
            window.clear();
            while (&mut file).take(1 << 20).read_to_end(&mut window)? > 0 {
                if secrets.occur_in(&window) {
                    found = path.strip_prefix(tree).ok().map(Into::into);
                }
                window.drain(..window.len().saturating_sub(overlap));
            }
        }
        Ok(())
    })?;
    Ok(found)
}
