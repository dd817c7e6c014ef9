//! One request for a page: who looks, in which language, and what to show when it fails.

use std::convert::Infallible;

use axum::Form;
use axum::extract::{FromRequestParts, Query};
use axum::http::header::{self, HeaderMap, HeaderName};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use crate::ui::{self, Tone};
use crate::{Panel, api, phrases};

const LANGUAGE: &str = "superagent-language";
const THEME: &str = "superagent-theme";
const YEAR_SECONDS: i64 = 365 * 24 * 3600;

/// Like [`Visit::t`], with each text a format string: `t!(v, "{n} steps", "{n} 步")`.
#[macro_export]
macro_rules! t {
    ($visit:expr, $english:literal, $chinese:literal $(,)?) => {
        if $visit.chinese { format!($chinese) } else { format!($english) }
    };
}

/// The extractor that every page takes.
pub struct Visit {
    pub panel: Panel,
    pub uri: Uri,
    pub chinese: bool,
    /// `light` or `dark`. Without one, the system's applies.
    pub theme: Option<&'static str>,
    pub(crate) host: String,
    /// The path and query of the page that this request came from.
    referrer: Option<String>,
}

impl FromRequestParts<Panel> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, panel: &Panel) -> Result<Self, Infallible> {
        Ok(Self::new(panel.clone(), &parts.uri, &parts.headers))
    }
}

impl Visit {
    pub(crate) fn new(panel: Panel, uri: &Uri, headers: &HeaderMap) -> Self {
        let chosen = cookies(headers, LANGUAGE).next();
        let language = chosen.or_else(|| header_text(headers, header::ACCEPT_LANGUAGE));
        let referrer = header_text(headers, header::REFERER).and_then(|it| it.parse::<Uri>().ok());
        let referrer = referrer.and_then(|it| Some(it.path_and_query()?.to_string()));
        Self {
            panel,
            uri: uri.clone(),
            chinese: language.is_some_and(|it| it.starts_with("zh")),
            theme: cookies(headers, THEME).next().and_then(theme),
            host: header_text(headers, header::HOST).unwrap_or_default().to_owned(),
            // A browser reads `//name` and `/\name` as another host.
            referrer: referrer.filter(|path| !path.starts_with("//") && !path.starts_with("/\\")),
        }
    }

    /// Every text is written in both languages where it is used, so none can lack one.
    pub fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        if self.chinese { chinese } else { english }
    }

    /// The daemon's own words, in the visitor's language. Never for people's or a model's.
    pub fn translate(&self, text: &str) -> String {
        if self.chinese { phrases::to_chinese(text) } else { text.to_owned() }
    }

    /// [`Self::translate`], as Markdown.
    pub fn explain(&self, text: &str) -> Markup {
        ui::prose(&self.translate(text))
    }

    /// An id from the path.
    pub fn id<T: std::str::FromStr>(&self, text: &str) -> Result<T, Failure> {
        text.parse().map_err(|_| self.not_found())
    }

    fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes()).into_owned()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The query, without the fields that a form left empty.
    pub fn query<T: serde::de::DeserializeOwned>(&self) -> Result<T, Failure> {
        let refuse = |why: String| self.failure(StatusCode::BAD_REQUEST, &why, "");
        let uri =
            ui::href("/", self.parameters()).parse::<Uri>().map_err(|error| self.broken(error))?;
        Query::try_from_uri(&uri).map(|Query(query)| query).map_err(|it| refuse(it.body_text()))
    }

    /// The first page of this list, with one parameter changed. An empty `value` removes it.
    pub fn with(&self, name: &str, value: &str) -> String {
        let kept = self.parameters().filter(|(key, _)| key != name && key != "before");
        ui::href(self.uri.path(), kept.chain([(name.to_owned(), value.to_owned())]))
    }

    /// The answer to a form that has done its work: back to the page that it was on.
    pub fn back(&self) -> Response {
        Redirect::to(self.referrer.as_deref().unwrap_or("/")).into_response()
    }

    /// A page that says why something was not done. What the person `typed` is shown, so that it is
    /// not lost.
    pub fn failure(&self, status: StatusCode, why: &str, typed: &str) -> Failure {
        let content = html! {
            (ui::notice(Tone::Bad, self.explain(why)))
            @if !typed.trim().is_empty() { (ui::code(typed)) }
            p { a.button href=(self.referrer.as_deref().unwrap_or("/")) { (self.t("Go back", "返回")) } }
        };
        let title = match status {
            StatusCode::NOT_FOUND => self.t("Not found", "未找到"),
            _ => self.t("That did not work", "操作未成功"),
        };
        Failure(Box::new((status, self.bare(title, content)).into_response()))
    }

    pub fn not_found(&self) -> Failure {
        let why = self.t("There is nothing at this address.", "这个地址没有内容。");
        self.failure(StatusCode::NOT_FOUND, why, "")
    }

    /// A form's answer stands at the form's address, where a change of language or theme leads back.
    /// That address is then the referrer too, so the way on is to the start.
    pub(crate) fn wrong_method(self) -> Failure {
        let why = self.t("This address has no page of its own.", "这个地址没有自己的页面。");
        Self { referrer: None, ..self }.failure(StatusCode::METHOD_NOT_ALLOWED, why, "")
    }

    /// Gives the daemon a command. Its refusal becomes the page.
    pub async fn call<T: serde::de::DeserializeOwned>(
        &self,
        request: daemon::control::Request,
        typed: &str,
    ) -> Result<T, Failure> {
        let answer = self.panel.daemon.call(request).await;
        answer.map_err(|error| self.failure(api::status_of(&error), &format!("{error:#}"), typed))
    }

    /// Runs one of [`daemon::views`].
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&store::Tx) -> store::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        self.panel.daemon.read(query).await.map_err(|error| self.broken(error))
    }

    /// For `map_err`, where the fault is not the visitor's.
    pub fn broken(&self, error: impl Into<anyhow::Error>) -> Failure {
        self.failure(StatusCode::INTERNAL_SERVER_ERROR, &format!("{:#}", error.into()), "")
    }

    pub(crate) fn cookie(&self, name: &str, value: &str, seconds: i64) -> String {
        let url = self.panel.daemon.panel_settings().url;
        let over_tls = url.is_some_and(|url| url == format!("https://{}", self.host));
        let secure = if over_tls { "; Secure" } else { "" };
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}

/// What a handler of a page or a form returns.
pub type Answer = Result<Response, Failure>;

pub struct Failure(Box<Response>);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        *self.0
    }
}

#[derive(Deserialize)]
pub(crate) struct Preference {
    language: Option<String>,
    theme: Option<String>,
}

pub(crate) async fn prefer(v: Visit, Form(choice): Form<Preference>) -> impl IntoResponse {
    let (name, value) = match choice.language.as_deref() {
        Some("zh") => (LANGUAGE, "zh"),
        Some(_) => (LANGUAGE, "en"),
        None => (THEME, choice.theme.as_deref().and_then(theme).unwrap_or("system")),
    };
    ([(header::SET_COOKIE, v.cookie(name, value, YEAR_SECONDS))], v.back())
}

fn theme(name: &str) -> Option<&'static str> {
    ["light", "dark"].into_iter().find(|&it| it == name)
}

pub(crate) fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Reads bytes, since other programs on this host may have left cookies that are not ASCII.
pub(crate) fn cookies<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs.filter_map(move |pair| {
        str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('=')
    })
}
