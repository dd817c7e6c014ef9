//! Gitea and Forgejo, translated for the code that all forges share.

mod client;
mod edits;
mod hook;
mod merging;
mod rest;
mod reviews;
mod setup;
mod wire;

use std::sync::Arc;

use domain::Secret;
use reqwest::Url;

use self::client::Gitea;
use crate::forge::{ForgeSource, ISSUES, Stored, hub, is_api_url, settings};
use crate::kinds::{Context, Kind};
use crate::setup::Guide;
use crate::{Reveal, Source};

settings! {
    #[schemars(title = "Gitea", description = "Issues, pull requests, reviews and CI. Also Forgejo.")]
    #[schemars(extend("zh" = ["Gitea", "议题、拉取请求、评审和 CI。也适用于 Forgejo。"]))]
    #[schemars(extend("senders" = [
        "A login, `@org/team` or `permission:write`.",
        "可填登录名、`@org/team` 或 `permission:write`。"
    ]))]
    pub struct GiteaSettings {
        #[schemars(title = "API address", description = "Such as `https://HOST/api/v1`.")]
        #[schemars(extend("zh" = ["API 地址", "例如 `https://HOST/api/v1`。"]))]
        api_url: Url,
        #[schemars(title = "Token", description = "Where it is kept.")]
        #[schemars(extend("zh" = ["令牌", "填写它的存放位置。"]))]
        token: Secret,
    }
    // There is no quota to spare, and what is heard sooner is less likely to have been touched.
    poll_seconds = 10;
}

impl Kind for GiteaSettings {
    const FORGE: bool = true;
    const LISTENING: &[&str] = &[ISSUES];
    const GUIDE: Option<&Guide> = Some(&setup::GUIDE);

    fn complete(self, context: Context) -> Result<Self, String> {
        if !is_api_url(&self.api_url) || site(self.api_url.as_str()).is_none() {
            let form = "https://HOST/api/v1 (http:// only on this machine)";
            return Err(format!("api_url must look like {form}"));
        }
        hub::check_projects("gitea", &context)?;
        Self { token: context.secret("token", self.token)?, ..self }.listening_in(&context)
    }

    fn build(&self, reveal: Reveal) -> Arc<dyn Source> {
        let (token, listening) = (Stored::new(self.token.clone(), reveal), *self.listening.clone());
        let platform = Gitea::new(&self.api_url, token);
        Arc::new(ForgeSource { platform, listening, reveal, variable: "GITEA_REPOSITORY" })
    }

    fn secrets(&self) -> Vec<&Secret> {
        self.listening.secret().into_iter().chain([&self.token]).collect()
    }
}

/// Where people sign in, with its sub-path if it has one.
fn site(api_url: &str) -> Option<&str> {
    api_url.trim_end_matches('/').strip_suffix("/api/v1")
}
