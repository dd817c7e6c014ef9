//! GitHub and GitHub Enterprise Server, translated for the code that all forges share.

mod auth;
mod client;
mod graphql;
mod hook;
mod hosts;
mod rest;
mod setup;
mod wire;

use std::sync::Arc;

use domain::Secret;
use reqwest::Url;
use serde_json::json;

use self::client::GitHub;
use crate::forge::{ForgeSource, ISSUES, host_of, hub, is_api_url, settings};
use crate::kinds::{Context, Env, Kind, USUAL_SECRETS};
use crate::setup::Guide;
use crate::{Reveal, Source};

const API_URL: &str = "https://api.github.com";
const HOST: &str = "github.com";

settings! {
    #[schemars(title = "GitHub", description = "Issues, pull requests, reviews and CI.")]
    #[schemars(extend("zh" = ["GitHub", "议题、拉取请求、评审和 CI。"]))]
    #[schemars(extend("senders" = [
        "A login, `@org/team` or `permission:write`.",
        "可填登录名、`@org/team` 或 `permission:write`。"
    ]))]
    pub struct GitHubSettings {
        #[schemars(
            title = "API address",
            description = "For Enterprise Server, `https://HOST/api/v3`."
        )]
        #[schemars(extend("zh" = ["API 地址", "Enterprise Server 请填 `https://HOST/api/v3`。"]))]
        #[serde(default = "api_url")]
        api_url: Url,
        #[schemars(title = "Token", description = "Where it is kept. Leave it empty for an App.")]
        #[schemars(extend("zh" = ["令牌", "填写它的存放位置。使用 App 时留空。"]))]
        token: Option<Secret>,
        #[schemars(title = "App ID", description = "For a GitHub App, in place of a token.")]
        #[schemars(extend("zh" = ["App ID", "使用 GitHub App 代替令牌时填写。"]))]
        app_id: Option<u64>,
        #[schemars(title = "App's private key", description = "Where it is kept.")]
        #[schemars(extend("zh" = ["App 私钥", "填写它的存放位置。"]))]
        app_key: Option<Secret>,
    }
    poll_seconds = 60;
}

fn api_url() -> Url {
    API_URL.parse().expect("a url")
}

impl Kind for GitHubSettings {
    const FORGE: bool = true;
    const LISTENING: &[&str] = &[ISSUES];
    const GUIDE: Option<&Guide> = Some(&setup::GUIDE);

    fn complete(self, context: Context) -> Result<Self, String> {
        if !is_api_url(&self.api_url) {
            return Err(format!(
                "api_url must look like {API_URL} or https://HOST/api/v3 \
                 (http:// only on this machine)"
            ));
        }
        match (&self.token, self.app_id, &self.app_key) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => {}
            (None, None, None) => return Err("token is missing, or else app_id and app_key".into()),
            (Some(_), ..) => return Err("token cannot be set together with an App".into()),
            (None, Some(_), None) => return Err("app_id needs app_key".into()),
            (None, None, Some(_)) => return Err("app_key needs app_id".into()),
        }
        hub::check_projects("github", &context)?;
        let complete =
            |key, secret: Option<Secret>| secret.map(|it| context.secret(key, it)).transpose();
        let (token, app_key) = (complete("token", self.token)?, complete("app_key", self.app_key)?);
        Self { token, app_key, ..self }.listening_in(&context)
    }

    fn build(&self, reveal: Reveal) -> Arc<dyn Source> {
        let secret = self.token.clone().or(self.app_key.clone()).expect("complete settings");
        Arc::new(ForgeSource {
            platform: GitHub::new(
                &self.api_url,
                auth::Auth::new(&self.api_url, self.app_id, secret, reveal),
            ),
            listening: *self.listening.clone(),
            reveal,
            variable: "GITHUB_REPOSITORY",
        })
    }

    fn secrets(&self) -> Vec<&Secret> {
        self.token.iter().chain(&self.app_key).chain(self.listening.secret()).collect()
    }

    fn implied(url: &str, env: Env) -> Option<Self> {
        let is_set = |name: &&str| env(name).is_some_and(|value| !value.is_empty());
        let variable = USUAL_SECRETS.into_iter().find(is_set)?;
        let keys = json!({"api_url": api_of(url, env)?, "token": {"env": variable}});
        serde_json::from_value(keys).ok()
    }
}

/// The API of the GitHub that is known to host a git url.
fn api_of(url: &str, env: Env) -> Option<Url> {
    let env = |name: &str| env(name).filter(|value| !value.is_empty());
    // Where the environment names a server, the token is that server's and goes to no other.
    let server = env("GITHUB_SERVER_URL");
    let own_host = server.as_deref().map_or(Some(HOST.into()), host_of);
    let host = host_of(url).filter(|host| own_host.as_ref() == Some(host))?;
    match server.and(env("GITHUB_API_URL")) {
        Some(api_url) => api_url.parse().ok().filter(is_api_url),
        None => (host == HOST).then(api_url),
    }
}
