//! The `[model]` tables as written, and what they resolve to.

use domain::Secret;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::foreign::Dialect;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Deepseek,
    /// Chat completions, from OpenAI or any compatible server.
    Openai,
    Anthropic,
}

impl Api {
    /// The environment variable that usually holds the provider's key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Deepseek => "DEEPSEEK_API_KEY",
            Self::Openai => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Deepseek => "https://api.deepseek.com",
            Self::Openai => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    pub fn default_name(self) -> &'static str {
        match self {
            Self::Deepseek => "deepseek-flash",
            Self::Openai => "gpt-5.5",
            Self::Anthropic => "claude-sonnet-5-6",
        }
    }
}

/// How hard the model thinks before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reasoning {
    Off,
    Low,
    Medium,
    High,
    Max,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolChoice {
    #[default]
    Auto,
    /// Every answer must call a tool. Small models need this.
    Required,
}

/// What a chat completions server calls the limit on an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// Money per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub cached: f64,
    pub output: f64,
}

/// One model, with every default filled in. Made by [`ModelOverrides::resolve`].
#[derive(Debug, Clone, PartialEq)]
pub struct ModelSettings {
    pub api: Api,
    pub name: String,
    pub base_url: String,
    pub key: Option<Secret>,
    pub context_tokens: u64,
    pub max_output_tokens: u64,
    pub max_tokens_field: MaxTokensField,
    pub temperature: Option<f64>,
    /// `None` leaves it to the provider.
    pub reasoning: Option<Reasoning>,
    pub tool_choice: ToolChoice,
    pub images: bool,
    /// How long the server may send nothing at all.
    pub idle_seconds: u64,
    pub prices: Option<Prices>,
}

/// One `[model]`, `[model.eval]` or `[model.worker]` table.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelOverrides {
    pub api: Option<Api>,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub key: Option<Secret>,
    pub context_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub max_tokens_field: Option<MaxTokensField>,
    pub temperature: Option<f64>,
    pub reasoning: Option<Reasoning>,
    pub tool_choice: Option<ToolChoice>,
    pub images: Option<bool>,
    pub idle_seconds: Option<u64>,
    pub prices: Option<Prices>,
}

impl ModelOverrides {
    /// Fills what is unset here from `base`. A table that names another api or address inherits
    /// nothing that belongs to the provider of `base`, above all not its key.
    #[must_use]
    pub fn or(self, base: Self) -> Self {
        let same_api = self.api.is_none_or(|api| api == base.api.unwrap_or_default());
        let same_address = self.base_url.is_none() || self.address() == base.address();
        let provider = if same_api && same_address { base.clone() } else { Self::default() };
        Self {
            name: self.name.or(provider.name),
            base_url: self.base_url.or(provider.base_url),
            key: self.key.or(provider.key),
            max_tokens_field: self.max_tokens_field.or(provider.max_tokens_field),
            images: self.images.or(provider.images),
            prices: self.prices.or(provider.prices),
            api: self.api.or(base.api),
            context_tokens: self.context_tokens.or(base.context_tokens),
            max_output_tokens: self.max_output_tokens.or(base.max_output_tokens),
            temperature: self.temperature.or(base.temperature),
            reasoning: self.reasoning.or(base.reasoning),
            tool_choice: self.tool_choice.or(base.tool_choice),
            idle_seconds: self.idle_seconds.or(base.idle_seconds),
        }
    }

    /// Fills in the api's defaults. An error starts with the name of the setting at fault.
    pub fn resolve(&self) -> Result<ModelSettings, String> {
        let api = self.api.unwrap_or_default();
        let hosted = self.address() == api.default_base_url();
        let name = self.name.as_deref().unwrap_or(api.default_name());
        let context_tokens = self.context_tokens.unwrap_or(200_000);
        let settings = ModelSettings {
            api,
            name: name.to_owned(),
            base_url: self.address().to_owned(),
            key: self
                .key
                .clone()
                .or_else(|| hosted.then(|| Secret::Env(api.key_variable().into()))),
            context_tokens,
            max_output_tokens: self.max_output_tokens.unwrap_or((context_tokens / 4).min(32_000)),
            max_tokens_field: self.max_tokens_field.unwrap_or(match api {
                Api::Openai if hosted => MaxTokensField::MaxCompletionTokens,
                _ => MaxTokensField::MaxTokens,
            }),
            temperature: self.temperature,
            reasoning: self.reasoning,
            tool_choice: self.tool_choice.unwrap_or_default(),
            images: self
                .images
                .unwrap_or(hosted && (api != Api::Deepseek || name.contains("flash"))),
            idle_seconds: self.idle_seconds.unwrap_or(600),
            prices: self.prices,
        };
        settings.check()?;
        Ok(settings)
    }

    fn address(&self) -> &str {
        let default = self.api.unwrap_or_default().default_base_url();
        self.base_url.as_deref().unwrap_or(default).trim_end_matches('/')
    }
}

impl ModelSettings {
    /// Where our own requests go.
    pub(super) fn endpoint(&self) -> Result<Url, String> {
        self.endpoint_of(Dialect::of(self.api))
    }

    pub(super) fn endpoint_of(&self, dialect: Dialect) -> Result<Url, String> {
        // The value is never quoted, since it may hold a password.
        let mut url = Url::parse(&self.base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("base_url must be a web address, such as \"http://127.0.0.1:8080/v1\"")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("base_url must hold no user or password: use `key`".into());
        }
        let base = url.path().trim_end_matches('/');
        let path = match self.api {
            Api::Anthropic => format!("{}/v1{}", base.trim_end_matches("/v1"), dialect.path()),
            Api::Deepseek | Api::Openai => format!("{base}{}", dialect.path()),
        };
        url.set_path(&path);
        Ok(url)
    }

    /// Whether thinking was asked for in so many words.
    pub(super) fn thinks(&self) -> bool {
        self.reasoning.is_some_and(|level| level != Reasoning::Off)
    }

    fn check(&self) -> Result<(), String> {
        self.endpoint()?;
        let priced = |p: Prices| {
            [p.input, p.cached, p.output].iter().all(|n| (0.0..f64::INFINITY).contains(n))
        };
        // Neither service lets a call be forced while its model thinks, and DeepSeek's think unasked.
        let may_force = match self.api {
            Api::Deepseek => self.reasoning == Some(Reasoning::Off),
            Api::Anthropic => !self.thinks(),
            Api::Openai => true,
        };
        let fault = if self.name.trim().is_empty() {
            "name is empty: give the model's name, or leave the setting out"
        } else if self.context_tokens < 1000 {
            "context_tokens must be 1000 or more"
        } else if !(1..self.context_tokens).contains(&self.max_output_tokens) {
            "max_output_tokens must be 1 or more, and less than context_tokens"
        } else if self.temperature.is_some_and(|t| !(0.0..=2.0).contains(&t)) {
            "temperature must be from 0 to 2"
        } else if !(1..=86_400).contains(&self.idle_seconds) {
            "idle_seconds must be from 1 to 86400"
        } else if !self.prices.is_none_or(priced) {
            "prices must be 0 or more, per million tokens"
        } else if self.tool_choice == ToolChoice::Required && !may_force {
            "tool_choice must be \"auto\" while a DeepSeek or Anthropic model reasons: change it, or set reasoning = \"off\" if the model allows that"
        } else {
            return Ok(());
        };
        Err(fault.into())
    }
}
