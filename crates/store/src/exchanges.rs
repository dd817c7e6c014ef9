//! Looking back at Decisions, and at what their Evals were shown.

use domain::{DecisionId, Spending, Strength};
use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{Display, EnumString, VariantArray};

use crate::tx::{Json, json};
use crate::{EvalId, Result, Signal, Tx};

/// A Decision's action, with `would_accept` apart from the other ignores.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Accept,
    Attach,
    Answer,
    Stop,
    Ignore,
    WouldAccept,
    Unavailable,
}

/// All that an Eval's model had beyond its first message.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange<E> {
    pub model: String,
    pub system: String,
    pub tools: serde_json::Value,
    pub turns: Vec<E>,
}

pub struct StoredEval<E> {
    pub spending: Spending,
    pub seen: String,
    pub exchange: Option<Exchange<E>>,
}

impl Tx<'_> {
    pub fn add_exchange(&self, eval: EvalId, exchange: &Exchange<impl Serialize>) -> Result<()> {
        let Exchange { model, system, tools, turns } = exchange;
        let (system, tools) = (self.add_prompt(system)?, self.add_prompt(&tools.to_string())?);
        let sql =
            "INSERT INTO exchanges (eval, model, system, tools, turns) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![eval.0, model, system, tools, Json(turns)]).map(drop)
    }

    /// Every Eval prompt and rule's instruction that is on record.
    pub fn operators_texts(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT text FROM prompts WHERE EXISTS (SELECT 1 FROM exchanges WHERE system = hash)
                   UNION SELECT value ->> 'instruction' FROM policies, json_each(body, '$.rules')";
        self.all(sql, [], |row| row.get(0))
    }

    /// Replaces a part of those texts wherever it was copied to, and leaves no trace in the file.
    pub fn blot_out(&self, secret: &str, mark: &str) -> Result<()> {
        self.value::<i64>("PRAGMA secure_delete = ON", [])?;
        let quoted = serde_json::Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let columns = [
            ("prompts", "text", secret),
            ("policies", "body", in_json),
            ("evals", "seen", in_json),
            ("tickets", "body", in_json),
            ("timeline", "body", in_json),
        ];
        columns.into_iter().try_for_each(|(table, column, text)| {
            let sql = format!(
                "UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            );
            self.execute(&sql, [text, mark]).map(drop)
        })
    }

    /// Returns its hash.
    fn add_prompt(&self, text: &str) -> Result<String> {
        let hash = hex::encode(&Sha256::digest(text)[..16]);
        self.execute("INSERT OR IGNORE INTO prompts VALUES (?, ?)", [&hash, text])?;
        Ok(hash)
    }

    /// `None` where a person decided.
    pub fn eval_of<E: DeserializeOwned>(&self, id: DecisionId) -> Result<Option<StoredEval<E>>> {
        let sql = "SELECT e.spending, e.seen, x.model, s.text, t.text, x.turns
                   FROM decisions d JOIN evals e ON e.id = d.eval
                   LEFT JOIN exchanges x ON x.eval = e.id
                   LEFT JOIN prompts s ON s.hash = x.system LEFT JOIN prompts t ON t.hash = x.tools
                   WHERE d.id = ?";
        self.first(sql, [id.0], |row| {
            let exchange = |model| -> rusqlite::Result<_> {
                Ok(Exchange {
                    model,
                    system: row.get(3)?,
                    tools: json(row, 4)?,
                    turns: json(row, 5)?,
                })
            };
            let exchange = row.get::<_, Option<String>>(2)?.map(exchange).transpose()?;
            Ok(StoredEval { spending: json(row, 0)?, seen: row.get(1)?, exchange })
        })
    }

    /// Up to `limit` Decisions before `before`, newest first.
    pub fn decisions_before(
        &self,
        verdict: Option<Verdict>,
        strength: Option<Strength>,
        only_unsettled: bool,
        before: DecisionId,
        limit: u32,
    ) -> Result<Vec<DecisionId>> {
        // Each mix of filters is a statement of its own, so that each gets the index that fits.
        let mut sql = String::from(match only_unsettled {
            true => {
                "SELECT decision FROM unsettled k CROSS JOIN decisions ON id = decision
                     WHERE decision < ?"
            }
            false => "SELECT id FROM decisions k WHERE id < ?",
        });
        let mut values = vec![Value::from(before.0)];
        let filters = [
            (" AND k.verdict = ?", verdict.map(|it| it.to_string())),
            (" AND strength = ?", strength.map(|it| it.to_string())),
        ];
        for (clause, value) in filters.into_iter().filter(|(_, value)| value.is_some()) {
            sql += clause;
            values.push(value.into());
        }
        sql += " ORDER BY 1 DESC LIMIT ?";
        values.push(limit.into());
        self.all(&sql, params_from_iter(values), |row| row.get(0).map(DecisionId))
    }

    /// Whether it is a `would_accept` or an `unavailable` that nobody has acted on.
    pub fn is_unsettled(&self, id: DecisionId) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM unsettled WHERE decision = ?)", [id.0])
    }

    pub fn settle(&self, id: DecisionId) -> Result<()> {
        self.signal(Signal::Progress);
        self.execute("DELETE FROM unsettled WHERE decision = ?", [id.0]).map(drop)
    }
}
