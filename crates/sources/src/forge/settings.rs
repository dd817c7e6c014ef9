//! The keys that every kind of forge has.

/// Declares a forge's settings: its own keys, then those of listening. `#[serde(flatten)]` would
/// neither refuse an unknown key nor know an error's line.
macro_rules! settings {
    (
        $(#[$about:meta])*
        pub struct $name:ident {
            $($(#[$label:meta])* $key:ident: $value:ty,)*
        }
        poll_seconds = $seconds:literal;
    ) => {
        #[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        #[schemars(extend("scopes" = crate::forge::SCOPES))]
        pub struct $name {
            $($(#[$label])* $key: $value,)*
            #[schemars(title = "Seconds between polls", description = "From 1 to 86400.")]
            #[schemars(extend("zh" = ["轮询间隔（秒）", "1 到 86400。"]))]
            #[serde(default = "poll_seconds")]
            poll_seconds: u64,
            webhook: Option<crate::forge::Webhook>,
            #[serde(skip)]
            listening: Box<crate::forge::Listening>,
        }

        fn poll_seconds() -> u64 {
            $seconds
        }

        impl $name {
            /// Completes the keys of listening.
            fn listening_in(mut self, context: &crate::Context) -> Result<Self, String> {
                let webhook = self.webhook.take();
                *self.listening = crate::forge::Listening::new(context, self.poll_seconds, webhook)?;
                Ok(self)
            }
        }
    };
}

pub(crate) use settings;
