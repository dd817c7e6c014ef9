//! What people are shown agrees with the rows that it derives from, whatever happened on the way.

use std::collections::BTreeMap;

use daemon::views::{self, Event, TimelineQuery, TriggerQuery};
use domain::{Action, Fate, Stage, TriggerId};
use store::{Result, Tx};

pub fn agree(tx: &Tx) -> Result<()> {
    let tickets = crate::all_tickets(tx)?;
    let rows: Vec<views::TicketRow> = tickets.iter().map(Into::into).collect();
    assert_eq!(views::tickets(tx, true)?, rows, "views: the listing is off");
    let counts = views::ticket_counts(tx)?;
    for (stage, count) in counts.stages {
        let found = tickets.iter().filter(|it| it.stage() == stage).count();
        assert_eq!(count, found as u64, "views: the count of {stage} is off");
    }
    for ticket in &tickets {
        let query = TimelineQuery { limit: Some(u32::MAX), ..TimelineQuery::default() };
        let (mut state, mut replies, mut published) = ((Stage::Queued, None), 0, None);
        for moment in views::timeline(tx, ticket.id, &query)?.expect("it exists").moments {
            match moment.event {
                Event::Accepted { decision, .. } => assert!(decision.is_some()),
                Event::Stage { stage, outcome } => state = (stage, outcome),
                Event::Reply { .. } => replies += 1,
                Event::Published { delivery, .. } => published = Some(delivery),
                _ => {}
            }
        }
        assert_eq!(state, (ticket.stage(), ticket.outcome()), "views: {} is elsewhere", ticket.id);
        assert_eq!((replies, &published), (tx.replies_of(ticket.id)?.len(), &ticket.delivery));
    }

    let mut unsettled = BTreeMap::new();
    for id in (1..=tx.last_trigger()?.0).map(TriggerId) {
        let row = views::trigger(tx, id)?.expect("it exists").message;
        let (fate, filter, before) = (Some(row.fate), row.filter, Some(TriggerId(id.0 + 1)));
        let query = TriggerQuery { fate, filter, before, limit: Some(1), ..Default::default() };
        assert_eq!(views::triggers(tx, &query)?.items[0].id, id, "views: {id} is not found");
        for stored in tx.decisions_on(id)? {
            if tx.is_unsettled(stored.id)? {
                let would_accept = stored.decision.would_accept();
                assert!(would_accept || stored.decision.action == Action::Unavailable);
                assert_eq!(tx.fate(id)?, Fate::Evaluated, "views: {} was acted on", stored.id);
                let verdict = if would_accept { "would_accept" } else { "unavailable" };
                *unsettled.entry(verdict.to_owned()).or_default() += 1;
            }
        }
    }
    assert_eq!(tx.unsettled_counts()?, unsettled);
    Ok(())
}
