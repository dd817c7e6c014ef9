use maud::{Markup, Render, html};

/// One stroked path on a 16 by 16 grid. It only decorates: a word always goes with it.
#[derive(Debug, Clone, Copy)]
pub struct Icon(&'static str);

impl Icon {
    pub const OVERVIEW: Self =
        Self("M2.5 2.5h4.5v6H2.5zM9.5 2.5h4v3h-4zM9.5 8h4v5.5h-4zM2.5 11H7v2.5H2.5z");
    pub const SOURCE: Self = Self("M6 1.5V5M10 1.5V5M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5v3");
    pub const MESSAGE: Self = Self(
        "M3.5 2.5h9A1.5 1.5 0 0 1 14 4v5.5a1.5 1.5 0 0 1-1.5 1.5H8l-3 2.8V11H3.5A1.5 1.5 0 0 1 2 9.5V4a1.5 1.5 0 0 1 1.5-1.5z",
    );
    pub const EVAL: Self = Self("M8 1.5 14.5 8 8 14.5 1.5 8zM5.8 8l1.6 1.6 2.8-3");
    pub const TICKET: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM6.8 5.8v4.4L10.3 8z");
    pub const SETTINGS: Self = Self(
        "M2 4.5h6m4 0h2M2 11.5h2m4 0h6M10 2.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM6 9.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
    );
    pub const DONE: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM5.5 8.2l1.8 1.8 3.2-3.6");
    pub const FAILED: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM6 6l4 4M10 6l-4 4");
    pub const BLOCKED: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM5.5 8h5");
    pub const STOPPED: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM6.3 6.3h3.4v3.4H6.3z");
    pub const QUESTION: Self =
        Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM6.3 6.6A1.7 1.7 0 1 1 8 8.3v.4M8 11v.01");
    pub const QUEUED: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z");
    pub const CLOCK: Self = Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.8V8l2 1.3");
    pub const GLOBE: Self =
        Self("M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM2 8h12M8 2c-3 3.5-3 8.5 0 12 3-3.5 3-8.5 0-12");
    pub const PULL: Self = Self(
        "M4 2a1.7 1.7 0 1 0 0 3.4A1.7 1.7 0 0 0 4 2zM4 5.4V14M12 10.6a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4zM12 10.6V6a2 2 0 0 0-2-2H8.5",
    );
    pub const BRANCH: Self = Self(
        "M4 2a1.7 1.7 0 1 0 0 3.4A1.7 1.7 0 0 0 4 2zM4 5.4V14M12 8.3a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4zM4 5.4A4.6 4.6 0 0 0 8.6 10h1.7",
    );
    pub const NOTE: Self = Self("M3.5 2H9l3.5 3.5V14h-9zM6 8.3h4M6 11h4");
    pub const PENCIL: Self = Self("M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8z");
    pub const TERMINAL: Self = Self("M3 4.5 6.5 8 3 11.5M8.5 12H13");
    pub const DOT: Self = Self("M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z");
    pub const PLUS: Self = Self("M8 3v10M3 8h10");
    pub const PAUSE: Self = Self("M5.5 3.5v9M10.5 3.5v9");
    pub const PLAY: Self = Self("M4.5 3v10l8-5z");
    pub const CROSS: Self = Self("M4 4l8 8M12 4l-8 8");
    pub const ALERT: Self = Self("M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01");
    pub const SEARCH: Self = Self("M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14");
    pub const OUTSIDE: Self = Self("M5 11l6-6M6 4.5h5.5V10");
    pub const REPLY: Self = Self("M6 3.5 2.5 7 6 10.5M2.5 7h7a4 4 0 0 1 4 4v1.5");
    pub const SUN: Self = Self(
        "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
    );
    pub const MOON: Self = Self("M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7z");
    pub const SCREEN: Self = Self("M2 3h12v8H2zM5.5 13.5h5");
    pub const LEAVE: Self = Self("M6.5 2.5H3v11h3.5M10.5 5l3 3-3 3M13.5 8H6.5");
}

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(self.0) {} } }
    }
}
