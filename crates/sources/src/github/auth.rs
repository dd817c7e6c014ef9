//! A personal token, or an App with a token for each account that has installed it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use domain::Secret;
use jiff::Timestamp;
use reqwest::Url;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::client::DIALECT;
use super::wire;
use crate::Reveal;
use crate::forge::hub::repo;
use crate::forge::{Api, Credentials, Fault, Result, Stored, digest};

/// Of the ten minutes and the hour that they last.
const JWT_USE: Duration = Duration::from_secs(7 * 60);
const TOKEN_USE: Duration = Duration::from_secs(55 * 60);

pub enum Auth {
    Token(Stored),
    App(Box<App>),
}

impl Auth {
    pub fn new(api_url: &Url, app_id: Option<u64>, secret: Secret, reveal: Reveal) -> Self {
        let stored = Stored::new(secret, reveal);
        let Some(id) = app_id else { return Self::Token(stored) };
        let signer = Arc::new(Signer { id, key: stored, jwts: Tokens::default() });
        let api = Api::new(&DIALECT, api_url.clone(), signer);
        Self::App(Box::new(App { api, tokens: Tokens::default(), minting: Default::default() }))
    }
}

#[async_trait]
impl Credentials for Auth {
    async fn token(&self, scope: &str) -> Result<SecretString> {
        let app = match self {
            Self::Token(stored) => return stored.read(),
            Self::App(app) => app,
        };
        if let Some(token) = app.tokens.get(owner(scope)) {
            return Ok(token);
        }
        let _alone = app.minting.lock().await;
        match app.tokens.get(owner(scope)) {
            Some(token) => Ok(token),
            None => Ok(app.tokens.put(owner(scope), app.mint(scope).await?, TOKEN_USE)),
        }
    }

    fn renew(&self, refused: &SecretString) -> bool {
        let Self::App(app) = self else { return false };
        let mut tokens = app.tokens.0.lock().unwrap();
        tokens.retain(|_, (token, _)| token.expose_secret() != refused.expose_secret());
        true
    }
}

pub struct App {
    /// As the App itself.
    api: Api,
    /// By the account that has installed it.
    tokens: Tokens,
    minting: tokio::sync::Mutex<()>,
}

impl App {
    pub async fn slug(&self) -> Result<String> {
        Ok(self.api.at("", "app").get::<wire::App>().await?.slug)
    }

    pub async fn installation(&self, project: &str) -> Result<wire::Installation> {
        self.api.at("", &format!("{}/installation", repo(project)?)).get().await
    }

    /// A token with its whole hour ahead.
    pub async fn mint(&self, scope: &str) -> Result<SecretString> {
        let owner = owner(scope);
        let installations =
            self.api.at("", "app/installations").list::<wire::Installation>().await?;
        let mut usable = installations.iter().filter(|it| it.suspended_at.is_none());
        let fits = |it: &&wire::Installation| {
            owner.is_empty()
                || it.account.as_ref().is_some_and(|it| it.login.eq_ignore_ascii_case(owner))
        };
        let Some(installation) = usable.find(fits) else {
            return Err(match owner {
                "" => Fault::Passing("the GitHub App is not installed anywhere".into()),
                _ => Fault::Denied(format!("the GitHub App is not installed on {owner}")),
            });
        };
        let call = self.api.at("", &format!("app/installations/{}/access_tokens", installation.id));
        Ok(call.ask::<wire::Token>(json!({})).await?.token.into())
    }
}

fn owner(scope: &str) -> &str {
    scope.split('/').next().unwrap_or_default()
}

struct Signer {
    id: u64,
    key: Stored,
    /// By the digest of the key.
    jwts: Tokens,
}

#[async_trait]
impl Credentials for Signer {
    async fn token(&self, _: &str) -> Result<SecretString> {
        let pem = self.key.read()?;
        let name = digest(&[pem.expose_secret()]);
        if let Some(jwt) = self.jwts.get(&name) {
            return Ok(jwt);
        }
        let unfit = "app_key must hold the App's private key, the whole .pem file that GitHub made";
        let jwt = sign(self.id, pem.expose_secret()).ok_or(Fault::Shut(unfit.into()))?;
        Ok(self.jwts.put(&name, jwt.into(), JWT_USE))
    }
}

fn sign(app: u64, pem: &str) -> Option<String> {
    let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
        other => RsaKeyPair::from_pkcs8(other.secret_der()),
    };
    let key = key.ok()?;
    // A minute to either side is left for a clock that is off.
    let now = Timestamp::now().as_second();
    let claims = json!({"iss": app.to_string(), "iat": now - 60, "exp": now + 540});
    let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).ok()?;
    Some(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

/// Each with the time until which it is used. That is by the wall clock, which runs on in sleep.
#[derive(Default)]
struct Tokens(Mutex<HashMap<String, (SecretString, Timestamp)>>);

impl Tokens {
    fn get(&self, name: &str) -> Option<SecretString> {
        let (token, until) = self.0.lock().unwrap().get(name)?.clone();
        (Timestamp::now() < until).then_some(token)
    }

    fn put(&self, name: &str, token: SecretString, lasts: Duration) -> SecretString {
        self.0.lock().unwrap().insert(name.to_owned(), (token.clone(), Timestamp::now() + lasts));
        token
    }
}
