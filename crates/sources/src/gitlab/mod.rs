//! GitLab.com and self-managed GitLab, translated for the code that all forges share.

mod client;
mod graphql;
mod hook;
mod notes;
mod pipelines;
mod recent;
mod rest;
mod setup;
mod wire;

use std::sync::Arc;

use domain::Secret;
use reqwest::Url;

use self::client::GitLab;
use crate::forge::{ForgeSource, ISSUES, Stored, is_api_url, settings};
use crate::kinds::{Context, Kind};
use crate::setup::Guide;
use crate::{Reveal, Source};

const API_URL: &str = "https://gitlab.com/api/v4";

settings! {
    #[schemars(title = "GitLab", description = "Issues, merge requests, reviews and pipelines.")]
    #[schemars(extend("zh" = ["GitLab", "议题、合并请求、评审和流水线。"]))]
    #[schemars(extend("senders" = [
        "A username, `group:acme`, `@acme/subgroup` or `permission:write`.",
        "可填用户名、`group:acme`、`@acme/subgroup` 或 `permission:write`。"
    ]))]
    pub struct GitLabSettings {
        #[schemars(title = "API address", description = "If self-managed, `https://HOST/api/v4`.")]
        #[schemars(extend("zh" = ["API 地址", "私有化部署请填 `https://HOST/api/v4`。"]))]
        #[serde(default = "api_url")]
        api_url: Url,
        #[schemars(title = "Token", description = "Where it is kept. It needs the scope `api`.")]
        #[schemars(extend("zh" = ["令牌", "填写它的存放位置。需要 `api` 权限范围。"]))]
        token: Option<Secret>,
    }
    poll_seconds = 60;
}

fn api_url() -> Url {
    API_URL.parse().expect("a url")
}

impl Kind for GitLabSettings {
    const FORGE: bool = true;
    const LISTENING: &[&str] = &[ISSUES];
    const GUIDE: Option<&Guide> = Some(&setup::GUIDE);

    fn complete(self, context: Context) -> Result<Self, String> {
        if !is_api_url(&self.api_url) || site(self.api_url.as_str()).is_none() {
            return Err(format!(
                "api_url must look like {API_URL} or https://HOST/PREFIX/api/v4 \
                 (http:// only on this machine)"
            ));
        }
        let token = context.secret("token", self.token.ok_or("token is missing")?)?;
        Self { token: Some(token), ..self }.listening_in(&context)
    }

    fn build(&self, reveal: Reveal) -> Arc<dyn Source> {
        let token = Stored::new(self.token.clone().expect("complete settings"), reveal);
        let platform = GitLab::new(&self.api_url, token);
        let listening = *self.listening.clone();
        Arc::new(ForgeSource { platform, listening, reveal, variable: "GITLAB_PROJECT" })
    }

    fn secrets(&self) -> Vec<&Secret> {
        self.token.iter().chain(self.listening.secret()).collect()
    }
}

/// Where people sign in, with the path prefix if there is one.
fn site(api_url: &str) -> Option<&str> {
    api_url.trim_end_matches('/').strip_suffix("/api/v4")
}
