//! Personal tokens, and Apps with their JWTs and installation tokens.

use std::process::Command;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use serde_json::Value;

use super::http::{Call, Reply};
use super::state::{Access, Id, World};
use crate::hosting::password;
use crate::installed;

/// Made once for all tests, in the PKCS#1 form that GitHub hands out. ring cannot make RSA keys.
static PRIVATE_KEY: LazyLock<String> = LazyLock::new(|| {
    let script = "process.stdout.write(crypto.generateKeyPairSync('rsa', {modulusLength: 2048})\
                  .privateKey.export({type: 'pkcs1', format: 'pem'}))";
    let output = Command::new(installed::path("bin/node")).args(["-e", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
});

/// A GitHub App, as its owner knows it.
#[derive(Clone)]
pub struct App {
    pub id: u64,
    /// `slug[bot]`.
    pub login: String,
    /// In PEM.
    pub private_key: String,
}

pub struct Registration {
    pub id: Id,
    pub slug: String,
    pub bot: Id,
    public_key: Vec<u8>,
}

#[derive(Clone)]
pub struct Credential {
    pub user: Id,
    pub kind: Kind,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Classic,
    FineGrained,
    Jwt { app: Id },
    Installation { id: Id, expires: i64, repos: Vec<usize> },
}

impl App {
    pub(super) fn generate(slug: &str) -> Self {
        Self { id: 0, login: format!("{slug}[bot]"), private_key: PRIVATE_KEY.clone() }
    }

    pub fn key_pair(&self) -> RsaKeyPair {
        let lines = self.private_key.lines().filter(|line| !line.starts_with('-'));
        RsaKeyPair::from_der(&BASE64_STANDARD.decode(lines.collect::<String>()).unwrap()).unwrap()
    }
}

impl World {
    pub fn register(&mut self, slug: &str, app: App) -> App {
        let (id, bot) = (self.id(), self.person(&app.login));
        let public_key = app.key_pair().public().as_ref().to_vec();
        self.apps.push(Registration { id, slug: slug.to_owned(), bot, public_key });
        App { id, ..app }
    }

    pub fn issue_token(&mut self, user: Id, kind: Kind) -> String {
        let (prefix, length) = match kind {
            Kind::Classic => ("ghp", 36),
            Kind::FineGrained => ("github_pat", 82),
            _ => ("ghs", 120),
        };
        let noise =
            hex::encode(ring::digest::digest(&ring::digest::SHA512, &self.id().to_be_bytes()));
        let token = format!("{prefix}_{}", &noise[..length]);
        self.tokens.insert(token.clone(), Credential { user, kind });
        token
    }

    /// None for a request without credentials; wrong ones are an error.
    pub fn authenticate(&self, call: &Call) -> Result<Option<Credential>, Reply> {
        let Some(header) = call.header("authorization") else { return Ok(None) };
        let (scheme, secret) = header.split_once(' ').unwrap_or_default();
        let token = match &scheme.to_lowercase()[..] {
            "bearer" if secret.matches('.').count() == 2 => {
                return self.verify(secret).map(Some).map_err(|why| Reply::error(401, why));
            }
            "bearer" | "token" => Some(secret.to_owned()),
            "basic" => password(secret),
            _ => None,
        };
        let expired = |kind: &Kind| matches!(kind, Kind::Installation { expires, .. } if *expires <= self.clock.now());
        match token.and_then(|token| self.tokens.get(&token)) {
            Some(credential) if !expired(&credential.kind) => Ok(Some(credential.clone())),
            _ => Err(Reply::error(401, "Bad credentials")),
        }
    }

    fn verify(&self, jwt: &str) -> Result<Credential, &'static str> {
        const UNREADABLE: &str = "A JSON web token could not be decoded";
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).map_err(|_| UNREADABLE);
        let parse = |part| serde_json::from_slice::<Value>(&decode(part)?).map_err(|_| UNREADABLE);
        let (signed, signature) = jwt.rsplit_once('.').ok_or(UNREADABLE)?;
        let (header, claims) = signed.split_once('.').ok_or(UNREADABLE)?;
        let (header, claims) = (parse(header)?, parse(claims)?);
        let issuer = claims["iss"].as_u64().or_else(|| claims["iss"].as_str()?.parse().ok());
        let app = self.apps.iter().find(|app| Some(app.id) == issuer).ok_or(UNREADABLE)?;
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &app.public_key);
        if header["alg"] != "RS256" || key.verify(signed.as_bytes(), &decode(signature)?).is_err() {
            return Err(UNREADABLE);
        }
        // The signer cannot know where a test has moved the fake's clock.
        let now = Timestamp::now().as_second();
        match (claims["iat"].as_i64(), claims["exp"].as_i64()) {
            (issued, _) if issued.is_none_or(|issued| issued > now) => {
                Err("'Issued at' claim ('iat') must be an Integer representing a time in the past")
            }
            (_, expires) if expires.is_none_or(|expires| expires <= now) => {
                Err("'Expiration time' claim ('exp') must be a numeric value in the future")
            }
            (_, expires) if expires > Some(now + 600) => {
                Err("'Expiration time' claim ('exp') is too far in the future")
            }
            _ => Ok(Credential { user: app.bot, kind: Kind::Jwt { app: app.id } }),
        }
    }

    pub fn reach(&self, repo: usize, call: &Call) -> Access {
        match call.credential.as_ref().map(|credential| &credential.kind) {
            Some(Kind::Installation { repos, .. }) if repos.contains(&repo) => Access::Write,
            _ => self.access(repo, call.viewer()),
        }
    }
}

impl Call {
    pub fn kind(&self) -> Result<&Kind, Reply> {
        self.user().map(|_| &self.credential.as_ref().unwrap().kind)
    }

    /// The answer to a token of the wrong kind.
    pub fn inaccessible(&self) -> Reply {
        let installation = matches!(self.kind(), Ok(Kind::Installation { .. }));
        let by = if installation { "integration" } else { "personal access token" };
        Reply::error(403, &format!("Resource not accessible by {by}"))
    }
}
