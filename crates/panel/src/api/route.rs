//! A route is served and described from one definition: its handler's types say what it takes and
//! what it gives.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, RawQuery, State};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, on};
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Error, Result};
use super::input::{Input, Sent};
use super::openapi::Operation;
use crate::Panel;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    /// What generated clients call it.
    pub name: &'static str,
    pub summary: &'static str,
    /// When it answers 409.
    pub refusal: Option<&'static str>,
    pub describe: fn(&mut Operation),
    pub handler: MethodRouter<Panel>,
}

impl Route {
    pub fn new<I: Input, O: Output, F: Future<Output = Result<O>> + Send>(
        method: Method,
        path: &'static str,
        name: &'static str,
        summary: &'static str,
        handler: impl Fn(Panel, I) -> F + Copy + Send + Sync + 'static,
    ) -> Self {
        let serve = move |State(panel), segments, RawQuery(query), body| async move {
            let mut sent = sent(segments, query, body)?;
            let input = I::take(&mut sent)?;
            sent.finish()?;
            handler(panel, input).await.map(O::respond)
        };
        let describe = |operation: &mut Operation| {
            I::describe(operation);
            O::describe(operation);
        };
        let handler = on(method.clone().try_into().expect("a standard method"), serve);
        Self { method, path, name, summary, refusal: None, describe, handler }
    }

    pub fn refused_if(self, refusal: &'static str) -> Self {
        Self { refusal: Some(refusal), ..self }
    }
}

fn sent(
    segments: std::result::Result<RawPathParams, RawPathParamsRejection>,
    query: Option<String>,
    body: Bytes,
) -> Result<Sent> {
    let segments = segments.map_err(|it| Error::not_found(it.body_text()))?;
    let segments = segments.iter().map(|(_, value)| value.to_owned()).collect();
    Ok(Sent { segments, query: query.unwrap_or_default(), body })
}

pub trait Output: 'static {
    fn respond(self) -> Response;
    fn describe(operation: &mut Operation);
}

impl<T: Serialize + JsonSchema + 'static> Output for Json<T> {
    fn respond(self) -> Response {
        self.into_response()
    }

    fn describe(operation: &mut Operation) {
        operation.gives_json::<T>();
    }
}

impl Output for String {
    fn respond(self) -> Response {
        self.into_response()
    }

    fn describe(operation: &mut Operation) {
        operation.gives_text();
    }
}
