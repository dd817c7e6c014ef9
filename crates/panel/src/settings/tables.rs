//! The fields of each table, with their words.

use serde_json::Value;

use super::field::Control::{self, Lines, List, Number, Secret, Secrets, Text, Variables};
use super::field::{Field, Group, plain};
use super::schema::Kind;
use crate::Visit;

/// `field!(v, KEY, CONTROL, LABEL, 标签, HINT, 说明)`
macro_rules! field {
    ($v:ident, $key:literal, $control:expr, $label:literal, $name:literal, $hint:literal, $note:literal) => {
        Field::new($key, $control, $v.t($label, $name), $v.t($hint, $note))
    };
}

pub fn source(v: &Visit, kind: &Kind) -> Vec<Group> {
    if !kind.has_senders() {
        let fields = kind.fields(v).into_iter().chain([repos(v).unless_set(v.t("All", "全部"))]);
        return vec![Group::new(v.t("What and when", "内容与时间"), Vec::from_iter(fields))];
    }
    let mut allow = field! { v, "allow", List, "Allow list", "允许名单",
    "The people whose requests are explicit, one to a line. ", "其请求视为明确请求的人，每行一个。" };
    allow.hint += kind.senders(v);
    let heard = [
        allow.unless_set(v.t("Nobody", "无")),
        field! { v, "bots", List, "Bots", "机器人",
        "The bots that are heard. Their messages are only ever inferred.", "会被听取的机器人，其消息只作为推断处理。" }
        .unless_set(v.t("None", "无")),
        repos(v).unless_set(v.t("All", "全部")),
    ];
    vec![
        Group::new(v.t("Connection", "连接"), kind.fields(v)),
        Group::new(v.t("Who is heard", "听取对象"), heard),
    ]
}

fn repos(v: &Visit) -> Field {
    field! { v, "repos", List, "Repositories", "仓库",
    "What may be asked for here, one name to a line.", "可以在这里请求的仓库，每行一个名称。" }
    .or_none(v.t("None at all", "全部不允许"))
}

/// A row of the admission table.
pub fn scope(v: &Visit) -> Vec<Field> {
    let listen = [
        ("mentions", v.t("Mentions", "仅提及")),
        ("all", v.t("Everything", "全部消息")),
        ("off", v.t("Off", "关闭")),
    ];
    let (ignore, inferred) =
        (("ignore", v.t("Ignore", "忽略")), ("inferred", v.t("Inferred", "推断")));
    let any = Control::choice([ignore, inferred, ("explicit", v.t("Explicit", "明确"))]);
    let unaddressed = Control::choice([ignore, inferred]);
    vec![
        field! { v, "listen", Control::choice(listen), "Listen to", "监听范围",
        "Whether messages that do not address the agent are heard.", "是否听取没有对 agent 说的消息。" },
        field! { v, "listed_unaddressed", unaddressed.clone(), "Listed, no mention", "名单内，未提及",
        "A person on the allow list who does not address the agent. Inferred work must fit a rule.",
        "允许名单上的人，但没有对 agent 说。推断出的工作必须符合某条规则。" },
        field! { v, "unlisted_addressed", any, "Others, mention", "名单外，提及",
        "Anyone else who addresses it. **Explicit** lets everyone here start work.",
        "其他人对 agent 说。选择“明确”后，这里的任何人都能发起工作。" },
        field! { v, "unlisted_unaddressed", unaddressed, "Others, no mention", "名单外，未提及",
        "Anyone else who does not address it.", "其他人，且没有对 agent 说。" },
        repos(v).unless_set(v.t("As the Source", "与来源相同")),
    ]
}

fn modes(v: &Visit) -> Control {
    Control::choice([
        ("off", v.t("Off", "关闭")),
        ("observe", v.t("Observe", "观察")),
        ("auto", v.t("Auto", "自动")),
    ])
}

pub fn policy(v: &Visit) -> Vec<Field> {
    vec![
        field! { v, "mode", modes(v), "Accept mode", "接受模式",
        "**Off** filters it without a model call, whatever a rule says. **Observe** judges and records it, \
         and starts nothing. **Auto** starts what fits an enabled rule.",
        "**关闭**：无论规则如何设置都直接过滤，不调用模型。**观察**：评估并记录，但不开始工作。**自动**：符合已启用规则时开始工作。" },
        field! { v, "settle_seconds", Number, "Seconds to settle", "等待时间（秒）",
        "How long a message waits for others to share its Eval. A request never waits.",
        "消息等待多久，以便与其他消息合并评估。明确的请求从不等待。" },
    ]
}

pub fn rule(v: &Visit) -> Vec<Group> {
    let all = v.t("All", "全部");
    let what = [
        field! { v, "instruction", Lines(6), "Instruction", "规则说明",
        "What may be taken on, and where that ends. Eval reads it word for word.",
        "可以接手什么，以及边界在哪里。评估会逐字读取。" },
        field! { v, "enabled", Control::flag(v), "Enabled", "启用", "", "" },
        field! { v, "mode", modes(v), "Accept mode", "接受模式", "", "" }
            .unless_set(v.t("As the Policy", "与策略相同")),
    ];
    let limits = [
        field! { v, "sources", List, "Sources", "来源", "One name to a line.", "每行一个名称。" }
            .unless_set(all),
        field! { v, "scopes", List, "Scopes", "范围",
        "As the admission table names them.", "与准入表中的名称相同。" }
        .unless_set(all),
        field! { v, "repos", List, "Repositories", "仓库", "", "" }.unless_set(all),
        field! { v, "paths", List, "Files that it may change", "允许修改的文件",
        "From the repository's root, such as `docs` or `**/*.md`. Nothing else is published.",
        "从仓库根目录算起，例如 `docs` 或 `**/*.md`。其他改动不会被发布。" }
        .unless_set(all),
        field! { v, "per_day", Number, "Tickets a day", "每天的工单数",
        "Further matches wait for your approval.", "超出的部分需要你批准。" },
    ];
    vec![Group::new("", what), Group::new(v.t("Limits", "限制"), limits)]
}

pub fn repo(v: &Visit, values: &Value) -> Vec<Group> {
    let sources = values["sources"].as_object().into_iter().flatten();
    let forges =
        sources.filter(|(_, it)| Kind::named(&plain(&it["kind"])).is_some_and(|it| it.is_forge));
    let forges =
        Control::Choice(forges.map(|(name, _)| (name.as_str().into(), name.clone())).collect());
    let detected = |it: Field| {
        it.unless_set(v.t("Detected", "自动检测")).or_none(v.t("Run nothing", "不运行"))
    };
    let place = [
        field! { v, "url", Text, "Address", "地址",
        "A git url or a folder, with no password in it.", "git 地址或文件夹，不能包含密码。" },
        field! { v, "base", Text, "Base branch", "基础分支", "Where work starts from.", "工作从这个分支开始。" }
        .unless_set("HEAD"),
        field! { v, "forge", forges, "Forge", "代码平台",
        "The Source that opens pull requests. Without one, the result is a branch.",
        "用来创建拉取请求的来源。不设置时，结果是一个分支。" }
        .unless_set(v.t("None", "无")),
        field! { v, "project", Text, "Project", "项目",
        "Its name on the forge, such as `acme/widgets`.", "在代码平台上的名称，例如 `acme/widgets`。" }
        .unless_set(v.t("From the address", "取自地址")),
    ];
    let commands = [
        detected(field! { v, "prepare", Lines(2), "Prepare", "准备命令",
        "Installs what the project needs, once for each workspace.", "安装项目依赖，每个工作区运行一次。" }),
        detected(field! { v, "check", Lines(2), "Check", "检查命令",
        "Must pass before anything is called ready.", "通过之后才算完成。" }),
        field! { v, "check_minutes", Number, "Minutes for the check", "检查时限（分钟）", "", "" },
        field! { v, "machine", Text, "Machine label", "机器标签",
        "With ssh or Kubernetes: where its Tickets must run.", "使用 ssh 或 Kubernetes 时：工单必须在哪里运行。" },
        field! { v, "image", Text, "Image", "镜像",
        "With containers or Kubernetes: instead of the sandbox's.", "使用容器或 Kubernetes 时：代替沙箱的镜像。" },
        field! { v, "env", Variables, "Variables", "环境变量",
        "`NAME=value`, one to a line. Every command sees them, so put no secret here.",
        "每行一个 `NAME=value`。所有命令都能看到，请勿填写密钥。" },
        field! { v, "prepare_secrets", Secrets, "Secrets for prepare", "准备命令的密钥",
        "`NAME=env:VARIABLE` or `NAME=file:PATH`, one to a line. Only prepare sees them.",
        "每行一个 `NAME=env:VARIABLE` 或 `NAME=file:PATH`，仅准备命令可见。" },
    ];
    let commits = [
        field! { v, "author", Text, "Author", "作者", "Written `Name <address>`.", "格式为 `Name <address>`。" },
        field! { v, "allow_workflow_changes", Control::flag(v), "May change CI files", "允许修改 CI 文件", "", "" },
    ];
    vec![
        Group::new(v.t("Where it is", "位置"), place),
        Group::new(v.t("Commands", "命令"), commands),
        Group::new(v.t("Commits", "提交"), commits),
        Group::new("Worker", agent(v, v.t("As for all Workers", "与所有 Worker 相同"))),
    ]
}

pub fn model(v: &Visit) -> Vec<Group> {
    let apis = [
        ("deepseek", "DeepSeek"),
        ("openai", v.t("OpenAI or compatible", "OpenAI 或兼容服务")),
        ("anthropic", "Anthropic"),
    ];
    let levels = [
        ("off", v.t("Off", "关闭")),
        ("low", v.t("Low", "低")),
        ("medium", v.t("Medium", "中")),
        ("high", v.t("High", "高")),
        ("max", v.t("Most", "最高")),
    ];
    let tools = [
        ("auto", v.t("As the model likes", "由模型决定")),
        ("required", v.t("In every answer", "每次回答都调用")),
    ];
    let limits = ["max_tokens", "max_completion_tokens"].map(|it| (it, it));
    let providers = v.t("The provider's", "由服务商决定");
    let provider = [
        field! { v, "api", Control::choice(apis), "API", "API", "", "" },
        field! { v, "name", Text, "Model", "模型名称", "", "" },
        field! { v, "base_url", Text, "Address", "地址", "", "" },
        field! { v, "key", Secret, "Key", "密钥",
        "Where the key is kept, never the key itself. A local server needs none.",
        "填写密钥的存放位置，而不是密钥本身。本地服务不需要。" },
    ];
    let answers = [
        field! { v, "reasoning", Control::choice(levels), "Reasoning", "推理强度", "", "" }
            .unless_set(providers),
        field! { v, "temperature", Number, "Temperature", "温度", "From 0 to 2.", "0 到 2。" }
            .unless_set(providers),
        field! { v, "context_tokens", Number, "Context", "上下文长度",
        "How many tokens of the model's context to use.", "最多使用多少 token 的上下文。" },
        field! { v, "max_output_tokens", Number, "Longest answer", "回答长度上限",
        "In tokens, reasoning included.", "以 token 计，包含推理。" },
        field! { v, "max_tokens_field", Control::choice(limits), "Name of that limit", "该上限的字段名",
        "What a chat completions server calls it.", "chat completions 服务使用的名称。" },
        field! { v, "tool_choice", Control::choice(tools), "Tool calls", "工具调用",
        "Small models need one in every answer.", "小模型需要每次回答都调用。" },
        field! { v, "images", Control::flag(v), "Takes images", "支持图片", "", "" },
        field! { v, "idle_seconds", Number, "Seconds of silence", "静默时限（秒）",
        "How long the server may send nothing.", "服务器最长可以多久不发送内容。" },
    ];
    let prices = [
        field! { v, "prices.input", Number, "Input", "输入", "", "" },
        field! { v, "prices.cached", Number, "Cached input", "缓存输入", "", "" },
        field! { v, "prices.output", Number, "Output", "输出", "", "" },
    ];
    vec![
        Group::new(v.t("Provider", "服务商"), provider),
        Group::new(v.t("Answers", "回答"), answers),
        Group::new(v.t("Prices for a million tokens", "每百万 token 的价格"), prices),
    ]
}

fn agent(v: &Visit, unset: &str) -> [Field; 2] {
    let agents = Control::choice([
        ("builtin", v.t("Built-in", "内置")),
        ("dsh", "DeepSeek Harness"),
        ("opencode", "opencode"),
        ("codex", "Codex"),
    ]);
    [
        field! { v, "agent", agents, "Agent", "智能体",
        "Who does the work in the sandbox.", "在沙箱中完成工作的程序。" }
        .unless_set(unset),
        field! { v, "command", List, "Agent's command", "智能体命令",
        "Any program that speaks the Agent Client Protocol, then its arguments, one to a line.",
        "任何支持 Agent Client Protocol 的程序及其参数，每行一个。" }
        .unless_set(v.t("The agent's usual one", "该智能体的默认命令")),
    ]
}

pub fn workers(v: &Visit) -> Vec<Field> {
    let [agent, command] = agent(v, v.t("Built-in", "内置"));
    vec![
        field! { v, "max", Number, "Tickets at once", "并发数",
        "One more slot is kept for a person's follow-up.", "另外保留一个位置，用于处理人的跟进消息。" },
        field! { v, "branch_prefix", Text, "Branch prefix", "分支前缀",
        "The start of every branch's name.", "每个分支名称的开头。" }
        .or_none(v.t("No prefix", "不加前缀")),
        field! { v, "blocked_commands", List, "Blocked commands", "禁用的命令",
        "What a Worker may not run, one to a line, such as `npm publish`.",
        "Worker 不得运行的命令，每行一个，例如 `npm publish`。" }
        .unless_set(v.t("None", "无")),
        field! { v, "job_minutes", Number, "Minutes for a job", "后台任务时限（分钟）",
        "How long a Worker may wait for a job.", "Worker 最多等待后台任务多久。" },
        agent,
        command,
    ]
}

pub fn operator(v: &Visit, values: &Value) -> Vec<Group> {
    let names = values["sources"].as_object().into_iter().flatten().map(|(name, _)| name);
    let sources = Control::Choice(names.map(|name| (name.as_str().into(), name.clone())).collect());
    let languages = Control::choice([("en", "English"), ("zh", "中文"), ("ko", "한국어")]);
    let place = [
        field! { v, "source", sources, "Source", "来源", "A chat or an inbox.", "聊天或收件文件夹。" },
        field! { v, "conversation", Text, "Conversation", "会话",
        "A chat's id, or the name of an inbox conversation.", "聊天的 id，或收件文件夹中会话的名称。" },
        field! { v, "language", languages, "Language", "语言", "", "" },
    ];
    let after = field! { v, "after_seconds", Number, "Seconds before telling", "通知前等待（秒）",
    "A shorter problem is not told.", "持续时间更短的问题不会通知。" };
    let problems = place.clone().map(|it| it.unless_set(v.t("None", "无")));
    let daily = [
        field! { v, "at", Text, "Time", "时间", "Such as `09:00`.", "例如 `09:00`。" }
            .unless_set(v.t("No digest", "不发摘要")),
        field! { v, "timezone", Text, "Time zone", "时区", "Such as `Asia/Seoul`.", "例如 `Asia/Shanghai`。" }
            .unless_set(v.t("The machine's", "本机时区")),
    ];
    let daily = daily.into_iter().chain(place.map(|it| it.unless_set(v.t("As above", "同上"))));
    vec![
        Group::new(v.t("Problems", "问题"), [&problems[..], &[after]].concat()),
        Group::new(
            v.t("Daily digest", "每日摘要"),
            Vec::from_iter(daily.map(|it| Field { key: format!("digest.{}", it.key), ..it })),
        ),
    ]
}

pub fn watchdog(v: &Visit) -> Vec<Field> {
    vec![
        field! { v, "stall_minutes", Number, "Minutes without progress", "无进展时限（分钟）",
        "Then a Worker, a model request, a reply or a push is started again.",
        "超过后，重新启动 Worker，或重试模型请求、回复和推送。" },
        field! { v, "silent_minutes", Number, "Minutes of silence", "来源静默时限（分钟）",
        "Then a Source connects again, and reads what it missed.", "超过后，来源会重新连接并补读遗漏的消息。" },
        field! { v, "review_minutes", Number, "Minutes between reviews", "巡检间隔（分钟）",
        "Eval's model looks at a long-running Worker's last steps. 0 is never.",
        "由评估模型查看长时间运行的 Worker 最近的步骤，0 表示不巡检。" },
    ]
}

pub fn sandbox(v: &Visit) -> Vec<Group> {
    let kinds = [
        ("bubblewrap", "bubblewrap"),
        ("container", v.t("Podman or Docker", "Podman 或 Docker")),
        ("ssh", v.t("Machines over ssh", "通过 ssh 连接的机器")),
        ("kubernetes", "Kubernetes"),
        ("none", v.t("None: commands run unconfined", "无：命令不受限制")),
    ];
    let common = [
        field! { v, "kind", Control::choice(kinds), "Kind", "类型", "", "" },
        field! { v, "network", List, "Hosts", "可访问的主机",
        "What a Worker may reach, one to a line: `example.com`, `*.example.com` or `127.0.0.1:8080`.",
        "每行一个：`example.com`、`*.example.com` 或 `127.0.0.1:8080`。" }
        .unless_set(v.t("No network", "不能联网")),
        field! { v, "read", List, "More folders", "额外的文件夹",
        "Shown read-only, one to a line.", "以只读方式提供，每行一个。" }
        .unless_set(v.t("None", "无")),
        field! { v, "processes", Number, "Processes", "进程数",
        "With their threads, in one sandbox. 0 is no limit.", "一个沙箱内的进程和线程数，0 表示不限。" },
        field! { v, "memory_mib", Number, "Memory in MiB", "内存（MiB）",
        "For each process, and for `/tmp`. 0 is no limit.", "每个进程以及 `/tmp` 的上限，0 表示不限。" },
    ];
    let elsewhere = [
        field! { v, "image", Text, "Image", "镜像",
        "For containers and pods. It must have bash, git and tar.", "用于容器和 Pod，必须包含 bash、git 和 tar。" },
        field! { v, "engine", Text, "Container engine", "容器引擎", "", "" }
            .unless_set(v.t("Podman, or else Docker", "Podman，其次 Docker")),
        field! { v, "namespace", Text, "Namespace of the pods", "Pod 的命名空间", "", "" },
        field! { v, "request_millicpus", Number, "Thousandths of a CPU for a pod", "每个 Pod 申请的 CPU（千分之一核）", "", "" },
        field! { v, "request_mib", Number, "MiB of memory for a pod", "每个 Pod 申请的内存（MiB）", "", "" },
        field! { v, "server", Text, "Installed superagent", "已安装的 superagent",
        "Its path on the machines or in the image.", "它在机器上或镜像中的路径。" }
        .unless_set(v.t("This one is sent", "发送当前程序")),
    ];
    vec![Group::new("", common), Group::new(v.t("Elsewhere", "在别处运行"), elsewhere)]
}

pub fn machine(v: &Visit) -> Vec<Field> {
    let from_ssh = v.t("As ssh is set up", "沿用 ssh 的配置");
    vec![
        field! { v, "host", Text, "Host", "主机",
        "`user@host`, or a name from `ssh_config`.", "`user@host`，或 `ssh_config` 中的名称。" },
        field! { v, "port", Number, "Port", "端口", "", "" }.unless_set(from_ssh),
        field! { v, "identity_file", Text, "Private key's file", "私钥文件", "", "" }.unless_set(from_ssh),
        field! { v, "host_key", Text, "Host key", "主机公钥",
        "The line in its `/etc/ssh/ssh_host_ed25519_key.pub`.", "该机器 `/etc/ssh/ssh_host_ed25519_key.pub` 中的那一行。" }
        .unless_set(v.t("From known_hosts", "取自 known_hosts")),
        field! { v, "slots", Number, "Tickets at once", "同时运行的工单数", "", "" },
        field! { v, "labels", List, "Labels", "标签",
        "What a repository can ask for, one to a line.", "仓库可以按标签选择机器，每行一个。" }
        .unless_set(v.t("None", "无")),
        field! { v, "read", List, "More folders and devices", "额外的文件夹和设备",
        "That machine's, one to a line.", "该机器上的路径，每行一个。" }
        .unless_set(v.t("None", "无")),
        field! { v, "confined", Control::flag(v), "Confined", "使用沙箱",
        "If not, commands can do all that the account can.", "否则命令可以做该账户能做的一切。" },
    ]
}

pub fn budget(v: &Visit) -> Vec<Field> {
    vec![
        field! { v, "ticket_tokens", Number, "Tokens for a Ticket", "每个工单的 token 数", "", "" },
        field! { v, "ticket_steps", Number, "Steps for a Ticket", "每个工单的步数", "", "" },
        field! { v, "day_tokens", Number, "Tokens for a day", "每天的 token 数",
        "Evals and Workers together.", "评估与 Worker 合计。" },
    ]
}

pub fn retention(v: &Visit) -> Vec<Field> {
    vec![
        field! { v, "workspace_days", Number, "Days for a workspace", "工作区保留天数",
        "Since its Worker last ran.", "从 Worker 最后一次运行算起。" },
        field! { v, "message_days", Number, "Days for a message", "消息保留天数",
        "For those that led to no Ticket, and for what Evals were shown.", "适用于未产生工单的消息，以及评估看到的内容。" },
        field! { v, "transcript_days", Number, "Days for a Ticket's steps", "工单步骤保留天数",
        "Since it ended.", "从工单结束算起。" },
        field! { v, "disk_gib", Number, "GiB for workspaces", "工作区空间（GiB）",
        "With their snapshots. Past this, the oldest go early.", "包含快照。超出后，最旧的会提前清理。" },
        field! { v, "store_gib", Number, "GiB for the store", "数据库空间（GiB）",
        "Past this, messages and steps go early.", "超出后，消息和步骤会提前清理。" },
    ]
}
