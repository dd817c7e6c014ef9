//! No past can make a provider refuse a transcript.

use std::sync::mpsc;

use agent::{Dialect, Exchange, Foreign};
use domain::Credentials;

use super::*;

#[tokio::test]
async fn broken_cut_and_empty_answers_replay() {
    for api in APIS {
        let server = server([
            Say::raw_call("bash", "{broken"),
            Say::raw_call("no such tool", "[1]"),
            Say::raw_call("bash", r#"{"command": "l"#).cut(),
            Say::text("").reasoning("On and on").cut(),
            Say::text(" \n"),
        ]);
        let (model, mut transcript) = (model(&server, api), transcript([told("Hi.")]));
        assert_eq!(step(&model, &mut transcript).await.calls[0].arguments, "{broken");
        for cut in [false, true, true, false, false] {
            assert_eq!(step(&model, &mut transcript).await.cut, cut);
        }
        let last = server.requests().remove(5);
        assert_eq!(last.step(), 5);
        assert_eq!(
            last.calls().iter().map(|call| call.arguments.to_string()).collect::<Vec<_>>(),
            ["{}"; 3]
        );
    }
}

#[tokio::test]
async fn a_message_between_results_waits_and_a_missing_result_is_filled() {
    for api in APIS {
        let entries = [
            told("A"),
            told("B"),
            called(&["a", "b", "c"]),
            returned("a", "1"),
            told("C"),
            returned("b", "2"),
        ];
        let request = request_for(api, json!({}), transcript(entries)).await;
        assert_eq!(request.told(), ["A", "B", "C"]);
        assert_eq!(
            request.results(),
            ["1", "2", "(no result: this call was interrupted or never run)"]
        );
        assert_eq!((request.system(), request.last()), ("Be brief.".into(), "C".into()));
    }
}

#[tokio::test]
async fn any_order_of_entries_is_taken_and_nothing_said_is_lost() {
    let server = server([]);
    for api in APIS {
        let model = model_with(&server, api, json!({"images": true}));
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut transcript, mut said, mut ids) =
                (transcript([]), Vec::new(), vec!["stray".to_owned()]);
            for n in 0..random.usize(..16) {
                let text = if random.u8(..4) == 0 { " ".into() } else { format!("<{n}>") };
                said.push(text.clone());
                transcript.push(match random.u8(..4) {
                    0 => told(&text),
                    1 => {
                        let call = |k| Call {
                            id: format!("c{n}-{k}"),
                            name: "bash".into(),
                            arguments: text.clone(),
                        };
                        let calls: Vec<_> = (0..random.u8(..3)).map(call).collect();
                        ids.extend(calls.iter().map(|call| call.id.clone()));
                        Entry::Answered(Answer { text, calls, ..Answer::default() })
                    }
                    _ => {
                        let call = random.choice(ids.iter().rev().take(3)).unwrap().clone();
                        Entry::Returned {
                            call,
                            text,
                            image: image().filter(|_| random.bool()),
                            failed: random.bool(),
                        }
                    }
                });
                if random.u8(..5) == 0 {
                    model
                        .ask(&mut transcript)
                        .await
                        .unwrap_or_else(|error| panic!("{api:?}, seed {seed}: {error}"));
                }
            }
            model
                .ask(&mut transcript)
                .await
                .unwrap_or_else(|error| panic!("{api:?}, seed {seed}: {error}"));
            let request = server.requests().pop().unwrap();
            assert!(
                said.iter().all(|words| text(&request).contains(words)),
                "{api:?}, seed {seed}"
            );
        }
    }
}

#[tokio::test]
async fn a_stored_transcript_sends_the_same_bytes_as_the_live_one() {
    for api in APIS {
        let server = server([ls().reasoning(""), Say::text("So.").reasoning("Hm."), ls()]);
        let (model, mut live) = (model(&server, api), transcript([told("Hi.")]));
        for _ in 0..3 {
            step(&model, &mut live).await;
        }
        let stored: Vec<Entry> =
            serde_json::from_str(&serde_json::to_string(live.entries()).unwrap()).unwrap();
        let mut restored = transcript(stored);
        assert_eq!(restored.bytes(), live.bytes());
        step(&model, &mut live).await;
        step(&model, &mut restored).await;
        let requests = server.requests();
        assert_eq!((requests.len(), text(&requests[3])), (5, text(&requests[4])));
    }
}

#[test]
fn the_stored_form_is_stable() {
    let stored = concat!(
        r#"[{"told":{"text":"Hi.","keep":true}},{"told":{"text":"Note."}},{"answered":{}},"#,
        r#"{"answered":{"text":"So.","cut":true,"reasoning":{"model":"m","reasoning_content":"Hm."}}},"#,
        r#"{"answered":{"calls":[{"id":"a","name":"bash","arguments":"{}"}],"reasoning":{"model":"m","blocks":"#,
        r#"[{"thinking":{"text":"Hm.","signature":"s"}},{"redacted":"r"},{"text":0},"call"]}}},"#,
        r#"{"returned":{"call":"a","text":"ok"}},"#,
        r#"{"returned":{"call":"a","text":"no","image":{"media_type":"image/png","base64":"AAAA"},"failed":true}}]"#,
    );
    assert_eq!(
        serde_json::to_string(&serde_json::from_str::<Vec<Entry>>(stored).unwrap()).unwrap(),
        stored
    );
}

#[tokio::test]
async fn another_model_never_sees_the_reasoning() {
    for (from, to) in APIS.into_iter().flat_map(|from| APIS.map(|to| (from, to))) {
        let server = server([ls().reasoning("Private.")]);
        let mut transcript = transcript([told("Hi.")]);
        step(&model(&server, from), &mut transcript).await;
        step(&model_with(&server, to, json!({"name": "other"})), &mut transcript).await;
        let request = server.requests().remove(1);
        assert_eq!(request.json()["model"], "other");
        assert_eq!(request.results(), ["ok"]);
        assert!(!text(&request).contains("Private."));
    }
}

#[tokio::test]
async fn thinking_bound_to_an_old_prompt_is_dropped_once() {
    let server = server([ls().reasoning("Old."), ls().reasoning("New.")]);
    let (model, mut before) = (model(&server, Api::Anthropic), transcript([told("Hi.")]));
    step(&model, &mut before).await;
    let mut after = Transcript::new("Be thorough.".into(), tools(), before.entries().to_vec());
    step(&model, &mut after).await;
    step(&model, &mut after).await;
    let requests = server.requests();
    let faults: Vec<_> = requests.iter().map(Request::fault).collect();
    assert_eq!(faults, [None, Some("The block is bound to a different conversation"), None, None]);
    assert!(text(&requests[3]).contains("New.") && !text(&requests[3]).contains("Old."));
}

#[tokio::test]
async fn a_relayed_request_is_repeated_without_the_thinking_that_was_refused() {
    let stale = json!({"type": "thinking", "thinking": "Old.", "signature": "stale"});
    let request = json!({"stream": true, "messages": [
        {"role": "user", "content": "Hi."},
        {"role": "assistant", "content": [stale, {"type": "text", "text": "Hello."}]},
        {"role": "user", "content": "And?"},
    ]});
    let request =
        Foreign::read(Dialect::Messages, request.to_string().as_bytes(), &Credentials::default());
    let server = server([]);
    Exchange::new(request.unwrap()).open(&model(&server, Api::Anthropic)).await.unwrap();
    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    assert!(text(&requests[1]).contains("Hello.") && !text(&requests[1]).contains("Old."));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dropped_question_leaves_the_transcript_usable() {
    let (_release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let (arrival, mut arrived) = tokio::sync::mpsc::unbounded_channel();
    let server = ModelServer::start(move |request| {
        if request.last() == "Hi." {
            arrival.send(()).unwrap();
            _ = held.lock().unwrap().recv();
        }
        Say::text(request.told().join(" "))
    });
    let (model, mut transcript) = (model(&server, Api::Anthropic), transcript([told("Hi.")]));
    let worker = tokio::spawn(async move {
        tokio::select! {
            _ = model.ask(&mut transcript) => panic!("the answer is held back"),
            _ = arrived.recv() => transcript.push(told("Wait.")),
        }
        step(&model, &mut transcript).await
    });
    assert_eq!(worker.await.unwrap().text, "Hi. Wait.");
    assert_eq!(server.wait_for(|request| request.last() == "Hi.").answered(), None);
}
