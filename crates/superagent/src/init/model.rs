//! Which model, and its key.

use agent::{Api, ModelOverrides, ModelSettings};
use anyhow::{Result, ensure};
use daemon::doctor::Part;
use domain::Secret;

use super::flags::{APIS, ModelFlags, api_name, read_secret};
use super::questions::missing;
use super::{Purpose, Setup};
use crate::terminal;

const KEY_FLAG: &str = "model-key";
/// The tables below `[model]`, which take from it what they do not set themselves.
const ROLES: [&str; 2] = ["eval", "worker"];
/// These belong to one provider, and would be wrong or a leak at another.
const PROVIDERS_OWN: [&str; 7] =
    ["api", "name", "base_url", "key", "images", "prices", "max_tokens_field"];

/// Where a model is served. An address is `None` for the api's own.
#[derive(Clone, PartialEq)]
struct Provider {
    api: Api,
    url: Option<String>,
}

impl Provider {
    fn new(api: Api, url: Option<&str>) -> Self {
        let url = url.map(|url| url.trim_end_matches('/'));
        Self { api, url: url.filter(|&url| url != api.default_base_url()).map(Into::into) }
    }

    fn of(model: &ModelSettings) -> Self {
        Self::new(model.api, Some(&model.base_url))
    }
}

impl Setup {
    pub async fn model(&mut self, flags: &ModelFlags) -> Result<()> {
        self.until_sound(async |setup, is_first| {
            let none = ModelFlags::default();
            setup.choose_model(if is_first { flags } else { &none }, is_first)?;
            Ok(Part::Models)
        })
        .await
    }

    fn choose_model(&mut self, flags: &ModelFlags, is_first: bool) -> Result<()> {
        let mut written = self.draft.get(&["model"]).as_object().cloned().unwrap_or_default();
        written.retain(|key, _| !ROLES.contains(&key.as_str()));
        let is_written = !written.is_empty();
        let current = match is_written {
            true => serde_json::from_value::<ModelOverrides>(written.into())?.resolve().ok(),
            false => settings::Settings::parse("", "/".as_ref(), &super::variable)?
                .models
                .map(|models| models.worker),
        };
        if flags.key().is_some() && flags.api.is_none() && flags.url.is_none() {
            ensure_used(
                "key",
                &ROLES.into_iter().filter(|it| self.has(it, "key")).collect::<Vec<_>>(),
            )?;
        }
        let provider = self.provider(flags, current.as_ref())?;
        let same = current.filter(|it| Provider::of(it) == provider);
        if same.is_none() || !is_written {
            self.move_to(&provider)?;
        }

        // A review or a second try asks again for what a first run would take as it is.
        let reviews = self.reviews() || !is_first;
        let usual = provider.url.is_none().then(|| provider.api.default_name());
        let known = same.as_ref().map(|it| it.name.as_str()).or(usual);
        let name = match (&flags.name, known) {
            (Some(name), _) => name.clone(),
            (None, Some(known)) if !reviews => known.into(),
            (None, known) => self.questions.text("The model's name", "model-name", known)?,
        };
        if known != Some(name.as_str()) {
            self.vet("name", &provider)?;
        }
        if !is_written || same.as_ref().is_none_or(|it| it.name != name) {
            self.draft.set(&["model", "name"], name)?;
        }

        let usual = provider.url.is_none().then(|| Secret::Env(provider.api.key_variable().into()));
        let known = same.as_ref().map_or(usual, |it| it.key.clone());
        let is_lost = self.draft.lacks_secret(&["model", "key"]);
        let is_kept = is_written && same.is_some() && !is_lost;
        let key = match (flags.key(), known.as_ref().and_then(|it| settings::reveal(it).ok())) {
            (Some(given), _) => Some(read_secret(&given, KEY_FLAG)?),
            (None, _) if is_kept && (!reviews || self.questions.confirm("Keep the key?")?) => {
                return Ok(());
            }
            // A daemon that starts by itself would not have this shell's variables.
            (None, Some(found)) if !is_kept && is_first => Some(found),
            (None, _) if provider.url.is_none() || (is_lost && !reviews) => {
                Some(self.questions.secret("The API key", KEY_FLAG)?)
            }
            (None, _) => self.questions.optional_secret("The API key, if it needs one")?,
        };
        let Some(key) = key else { return self.draft.set(&["model", "key"], None::<&str>) };
        self.vet("key", &provider)?;
        self.draft.set_secret(&["model", "key"], KEY_FLAG, key)
    }

    /// A role that this takes to another provider leaves its own key and name behind too.
    fn move_to(&mut self, provider: &Provider) -> Result<()> {
        let before = self.providers()?;
        for key in PROVIDERS_OWN {
            self.draft.set(&["model", key], None::<&str>)?;
        }
        self.draft.set(&["model", "api"], api_name(provider.api))?;
        self.draft.set(&["model", "base_url"], provider.url.clone())?;
        let roles = ROLES.into_iter().zip(before).zip(self.providers()?);
        for ((role, _), _) in roles.filter(|((_, before), after)| before != after) {
            for key in PROVIDERS_OWN {
                self.draft.set(&["model", role, key], None::<&str>)?;
            }
        }
        Ok(())
    }

    /// Those of [`ROLES`]. With no model there are none.
    fn providers(&self) -> Result<Vec<Provider>> {
        let models = self.draft.settings()?.models;
        Ok(models.iter().flat_map(|it| [&it.eval, &it.worker]).map(Provider::of).collect())
    }

    fn has(&self, role: &str, setting: &str) -> bool {
        !self.draft.get(&["model", role, setting]).is_null()
    }

    /// Names each role that a new `setting` of `[model]` would not reach.
    fn vet(&self, setting: &str, provider: &Provider) -> Result<()> {
        let roles = ROLES.into_iter().zip(self.providers()?);
        let apart = roles.filter(|(role, its)| its != provider || self.has(role, setting));
        let apart = Vec::from_iter(apart.map(|(role, _)| role));
        ensure_used(setting, &apart)?;
        for role in apart {
            terminal::aside(&format!(
                "[model.{role}] does not take this {setting}, and keeps its own."
            ));
        }
        Ok(())
    }

    fn provider(&self, flags: &ModelFlags, current: Option<&ModelSettings>) -> Result<Provider> {
        let known = current.map(Provider::of);
        match (flags.api, flags.url.as_deref(), &known) {
            (Some(api), None, Some(known)) if known.api == api => return Ok(known.clone()),
            (Some(api), url, _) => return Ok(Provider::new(api, url)),
            (None, Some(url), known) => {
                let own = known.as_ref().filter(|it| it.url.is_some());
                return Ok(Provider::new(own.map_or(Api::Openai, |it| it.api), Some(url)));
            }
            (None, None, Some(known))
                if *flags != ModelFlags::default() || self.purpose == Purpose::Mend =>
            {
                return Ok(known.clone());
            }
            (None, None, _) => {}
        }
        let question = "Which model does the work?";
        ensure!(
            self.questions.attended || known.is_some(),
            missing("The model", "--model-api or --model-url")
        );
        let mut options = Vec::from_iter(current.map(|model| {
            let key = match &model.key {
                Some(key @ Secret::Env(name)) if settings::reveal(key).is_ok() => {
                    format!(", with the key in {name}")
                }
                _ => String::new(),
            };
            (format!("{} at {}{key}", model.name, model.base_url), known.clone())
        }));
        let hosted = APIS.into_iter().map(|api| Provider::new(api, None));
        options.extend(hosted.filter(|it| Some(it) != known.as_ref()).map(|it| {
            (format!("{} at {}", it.api.default_name(), it.api.default_base_url()), Some(it))
        }));
        options.push(("Another server with OpenAI's chat completions".into(), None));
        let (titles, mut providers): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        if let Some(provider) = providers.swap_remove(self.questions.choose(question, titles)?) {
            return Ok(provider);
        }
        let question = "Its address, such as http://127.0.0.1:8080/v1";
        Ok(Provider::new(Api::Openai, Some(&self.questions.text(question, "model-url", None)?)))
    }
}

fn ensure_used(setting: &str, apart: &[&str]) -> Result<()> {
    ensure!(
        apart != ROLES,
        "no model would use this {setting}: [model.eval] and [model.worker] each have their own \
         {setting} or address. Change it there, in the panel or in {}",
        settings::FILE
    );
    Ok(())
}
