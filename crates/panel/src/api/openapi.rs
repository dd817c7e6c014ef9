//! The OpenAPI 3.1 description of the routes, made from their types.

use axum::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::error::Error;
use super::route::Route;
use crate::guard::BODY_BYTES;

const JSON: &str = "application/json";

pub fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings = settings.with(|it| it.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for route in routes {
        paths[route.path][route.method.as_str().to_lowercase()] = describe(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "superagent", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {
                "type": "http",
                "scheme": "bearer",
                "description": "The content of `panel.token` in the home.",
            }},
        },
    })
}

fn describe(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let value = json!({"operationId": route.name, "summary": route.summary});
    let mut operation = Operation { value, parameters: Vec::new(), path: route.path, schemas };
    (route.describe)(&mut operation);
    operation.fails(StatusCode::UNAUTHORIZED, "The token is missing or wrong.");
    operation.fails(StatusCode::FORBIDDEN, "The `Host` or `Origin` is not the panel's.");
    operation
        .fails(StatusCode::UNPROCESSABLE_ENTITY, "A parameter or field is unknown or not valid.");
    operation.fails(StatusCode::INTERNAL_SERVER_ERROR, "The daemon failed.");
    if let Some(refusal) = route.refusal {
        operation.fails(StatusCode::CONFLICT, refusal);
    }
    if !route.method.is_safe() {
        let too_large = format!("The body is over {} MiB.", BODY_BYTES >> 20);
        operation.fails(StatusCode::PAYLOAD_TOO_LARGE, &too_large);
        operation.fails(StatusCode::SERVICE_UNAVAILABLE, "The store's disk is full.");
    }
    let Operation { mut value, parameters, .. } = operation;
    value["parameters"] = parameters.into();
    value["responses"].sort_all_objects();
    value
}

/// One route's description, as its types fill it in.
pub struct Operation<'a> {
    value: Value,
    parameters: Vec<Value>,
    /// The part whose variables are not described yet.
    path: &'static str,
    schemas: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub fn takes_segment<T: JsonSchema>(&mut self) {
        let variable = self.path.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        let (name, rest) = variable.expect("the path has a part for each `Path`");
        self.path = rest;
        let schema = taken::<T>();
        self.parameters
            .push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
        self.fails(StatusCode::NOT_FOUND, "What the path names does not exist.");
    }

    pub fn takes_query<T: JsonSchema>(&mut self) {
        for Field { name, required, mut schema } in fields::<T>() {
            let mut parameter = json!({"name": name, "in": "query", "required": required});
            if let Some(description) =
                schema.as_object_mut().and_then(|it| it.remove("description"))
            {
                parameter["description"] = description;
            }
            parameter["schema"] = without_null(schema);
            self.parameters.push(parameter);
        }
    }

    pub fn takes_body<T: JsonSchema>(&mut self) {
        let mut schema = taken::<T>();
        schema["additionalProperties"] = false.into();
        self.value["requestBody"] =
            json!({"required": true, "content": {JSON: {"schema": schema}}});
    }

    pub fn gives_json<T: JsonSchema>(&mut self) {
        let schema = self.schemas.subschema_for::<T>();
        self.answers(StatusCode::OK, "Success.", JSON, schema.into());
    }

    pub fn gives_text(&mut self) {
        self.answers(StatusCode::OK, "Success.", "text/plain", json!({"type": "string"}));
    }

    fn fails(&mut self, status: StatusCode, when: &str) {
        let schema = self.schemas.subschema_for::<Error>();
        self.answers(status, when, JSON, schema.into());
    }

    fn answers(&mut self, status: StatusCode, when: &str, media: &str, schema: Value) {
        self.value["responses"][status.as_str()] =
            json!({"description": when, "content": {media: {"schema": schema}}});
    }
}

pub struct Field {
    pub name: String,
    required: bool,
    schema: Value,
}

pub fn fields<T: JsonSchema>() -> Vec<Field> {
    let object = taken::<T>();
    let required =
        |name: &str| object["required"].as_array().is_some_and(|it| it.contains(&name.into()));
    let properties = object["properties"].as_object().into_iter().flatten();
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        required: required(name),
        schema: schema.clone(),
    };
    properties.map(field).collect()
}

/// A type as it is read. These are written out in place, since the named schemas are of types as
/// they are written, where no optional field is ever left out.
fn taken<T: JsonSchema>() -> Value {
    let bound = |schema: &mut Schema| {
        if schema.get("format").is_some_and(|it| it == "uint32") {
            schema.ensure_object().entry("maximum").or_insert(u32::MAX.into());
        }
    };
    let settings = SchemaSettings::draft2020_12().with(|it| {
        it.inline_subschemas = true;
        it.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(bound)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("title");
    schema.into()
}

/// A query leaves a parameter out, and has no way to say null.
fn without_null(mut schema: Value) -> Value {
    if schema["anyOf"][1]["type"] == "null" {
        return schema["anyOf"][0].take();
    }
    if schema["type"][1] == "null" {
        schema["type"] = schema["type"][0].take();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|it| !it.is_null());
    }
    schema
}
