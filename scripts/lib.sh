# shellcheck shell=bash
# Shared by the scripts and .ci/run: finding and installing what they need.

# shellcheck disable=SC2034 # Read by the scripts that source this one.
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/superagent
# rustup's folder is not on PATH until the next login.
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

# Everything but the product's own output goes to stderr, so that `--json` can be piped.
say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

# first_of PROGRAM...: prints the first one that is installed.
first_of() {
  local program
  for program; do
    if have "$program"; then
      echo "$program"
      return
    fi
  done
  return 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "sudo is missing. Run this as root, then try again: $*"
  fi
}

# need PROGRAM WHY: installs the system package that holds PROGRAM, unless it is there.
need() {
  local program=$1 why=$2 manager packages services=()
  have "$program" && return
  manager=$(first_of apt-get dnf pacman apk zypper) ||
    die "$program is needed $why, and no known package manager is here. Install it, then try again."
  case $program:$manager in
    cc:apt-get) packages=(gcc libc6-dev) ;;
    cc:apk) packages=(gcc musl-dev) ;;
    cc:*) packages=(gcc) ;;
    chromedriver:apt-get) packages=(chromium chromium-driver chromium-sandbox fonts-liberation) ;;
    chromedriver:apk) packages=(chromium chromium-chromedriver) ;;
    chromedriver:pacman | chromedriver:zypper) packages=(chromium) ;;
    systemd-analyze:*) packages=(systemd) ;;
    dpkg-shlibdeps:apt-get) packages=(dpkg-dev) ;;
    setpriv:*) packages=(util-linux) ;;
    curl:apt-get) packages=(curl ca-certificates) ;;
    git:apt-get) packages=(git ca-certificates) ;;
    ssh:apt-get | ssh:apk) packages=(openssh-client) ;;
    ssh:dnf | ssh:zypper) packages=(openssh-clients) ;;
    ssh:pacman) packages=(openssh) ;;
    busybox:apt-get) packages=(busybox-static) ;;
    containerd:apt-get) packages=(containerd runc containernetworking-plugins) services=(containerd) ;;
    podman:apt-get) packages=(podman uidmap fuse-overlayfs) services=(podman{.socket,,-restart,-auto-update{.timer,}}) ;;
    ps:dnf | ps:pacman) packages=(procps-ng) ;;
    ps:*) packages=(procps) ;;
    ip:apt-get) packages=(iproute2) ;;
    bwrap:*) packages=(bubblewrap) ;;
    script:apt-get) packages=(bsdutils) ;;
    script:dnf) packages=(/usr/bin/script) ;;
    script:apk) packages=(util-linux-misc) ;;
    script:*) packages=(util-linux) ;;
    *) packages=("$program") ;;
  esac
  say "Installing ${packages[*]} with $manager, $why."
  case $manager in
    apt-get)
      # One dead third-party repository fails the update, but rarely the install.
      as_root apt-get update -qq || true
      # What is only recommended can be a server: Chromium would bring Avahi, which listens on the network.
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
      ;;
    dnf) as_root dnf install -y "${packages[@]}" ;;
    pacman) as_root pacman -S --needed --noconfirm "${packages[@]}" ;;
    apk) as_root apk add "${packages[@]}" ;;
    zypper) as_root zypper --non-interactive install "${packages[@]}" ;;
  esac >&2 || die "$manager could not install ${packages[*]}. Install that yourself, then try again."
  # Debian enables and starts a package's services, and only its programs are needed.
  if ((${#services[@]})) && have systemctl; then
    as_root systemctl disable --now --quiet "${services[@]}" || say "Disable these yourself: ${services[*]}."
  fi
}

need_tools() {
  [[ $OSTYPE == linux* ]] || die "These scripts need Linux, as superagent's sandbox does."
  have cargo || die "Rust is missing. Install it from https://rustup.rs, then try again."
  need git "to hold the repositories that superagent works on"
  need cc "to compile SQLite and link superagent"
  need bwrap "for the sandbox that a Worker's commands run in"
}

# build_superagent [OPTION...]: prints the binary's path, which cargo's settings may put anywhere.
build_superagent() (
  cd "$root" && cargo build --locked -p superagent "$@" --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
)

# Stops with the fix when bubblewrap is installed but may not make its namespaces.
need_working_sandbox() {
  local error
  error=$(bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true 2>&1) && return
  if grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
    die "The sandbox cannot start: $error
AppArmor restricts user namespaces here. Allow them for bubblewrap alone, then try again:
  sudo apt-get install apparmor-profiles
  sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
  fi
  die "The sandbox cannot start: $error
It needs user namespaces. Check that the sysctls user.max_user_namespaces and (where it exists)
kernel.unprivileged_userns_clone are not 0. A container must allow nested namespaces, as
\`docker run --privileged\` does."
}

# download URL SHA256 FILE: FILE appears only whole and verified; a broken-off download resumes.
download() {
  local url=$1 sha256=$2 file=$3 part=$3.part status=0
  [[ -f $file ]] && return
  need curl "to download ${file##*/}"
  curl --fail --location --progress-bar --create-dirs --continue-at - --retry 3 \
    --connect-timeout 30 --speed-limit 1 --speed-time 300 --output "$part" "$url" || status=$?
  # Checked even after a failure: resuming a file that is already complete is an HTTP error.
  if [[ -f $part && $(sha256sum <"$part") == "$sha256 "* ]]; then
    mv "$part" "$file"
    return
  fi
  if ((status == 0)); then
    say "$url does not have the expected checksum; discarding it."
    rm -f "$part"
  fi
  return 1
}

# Prints the conda client to use, fetching micromamba when the machine has none.
conda_client() {
  first_of micromamba mamba conda && return
  local release=2.9.0-0 platform sha256
  local file=$cache/micromamba-$release/micromamba
  case $(uname -m) in
    x86_64) platform=linux-64 sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3 ;;
    aarch64) platform=linux-aarch64 sha256=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7 ;;
    *) return 1 ;;
  esac
  [[ -f $file ]] || say "Downloading micromamba (about 20 MB) to install that with."
  download "https://github.com/mamba-org/micromamba-releases/releases/download/$release/micromamba-$platform" \
    "$sha256" "$file" && chmod +x "$file" && echo "$file"
}

# conda_env NAME WHAT_AND_WHY PACKAGE...: installs conda-forge's packages into $cache/NAME.
conda_env() {
  local prefix=$cache/$1 what=$2 client output
  shift 2
  # Written last, so that an interrupted install or another list of packages starts afresh.
  local stamp=$prefix/.packages
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  say "Installing into $prefix: $what."
  getconf GNU_LIBC_VERSION &>/dev/null || die "conda-forge's packages ($*) need a system with glibc."
  client=$(conda_client) || die "micromamba could not be downloaded. Install it or conda, then try again."
  rm -rf "$prefix"
  output=$(MAMBA_ROOT_PREFIX=$cache/conda CONDA_PKGS_DIRS=$cache/conda/pkgs \
    "$client" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" 2>&1) ||
    die "$client could not install $*:"$'\n'"$output"
  echo "$*" >"$stamp"
}

# Links $cache/bin/node to Node 24 or later, from conda-forge if the machine's own is older.
need_node() {
  if ! { have npm && node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)'; } 2>/dev/null; then
    conda_env node "Node.js, to run the stand-ins that tests talk to" nodejs=24
    PATH=$cache/node/bin:$PATH
  fi
  mkdir -p "$cache/bin"
  ln -sfn "$(node -p process.execPath)" "$cache/bin/node"
}

# npm_packages NAME WHAT_AND_WHY PACKAGE@VERSION...: installs into $cache/NAME/node_modules.
npm_packages() {
  local prefix=$cache/$1 what=$2 output
  shift 2
  need_node
  local stamp=$prefix/.packages
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  say "Installing into $prefix: $what."
  rm -rf "$prefix"
  output=$(npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund "$@" 2>&1) ||
    die "npm could not install $*:"$'\n'"$output"
  echo "$*" >"$stamp"
}

# pip_packages NAME WHAT_AND_WHY PACKAGE==VERSION...: $cache/NAME/bin/python can import them.
pip_packages() {
  local prefix=$cache/$1 what=$2 python=python3 output
  shift 2
  local stamp=$prefix/.packages
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    conda_env python "Python, to run the stand-ins that tests talk to" python=3.12
    python=$cache/python/bin/python
  fi
  say "Installing into $prefix: $what."
  output=$("$python" -m venv --clear "$prefix" 2>&1 && "$prefix/bin/python" -m pip install "$@" 2>&1) ||
    die "pip could not install $*:"$'\n'"$output"
  echo "$*" >"$stamp"
}

# The system's own package would start a server on port 22. Tests start this one for each connection.
need_sshd() {
  need ssh "to reach sandboxes on other machines"
  conda_env openssh "OpenSSH's server, to test sandboxes on other machines" openssh=10.5p1
  ((EUID == 0)) || return 0
  # Only as root, it meets each client as this user in this folder, and does not start without them.
  [[ -d /var/empty ]] || install -d -m 755 /var/empty
  id sshd &>/dev/null && return
  say "Adding the locked account sshd, which that server needs when root runs it."
  PATH=$PATH:/usr/sbin useradd --system --no-create-home --home-dir /var/empty --shell /bin/false sshd
}

# What tests check the product against. They find it through `testkit::installed`.
need_test_packages() {
  npm_packages github "GitHub's description of its API, and an independent stand-in for it" \
    @octokit/openapi@24.0.0 emulate@0.12.2
  pip_packages feishu "Feishu's SDK, to check the fake Feishu" lark-oapi==1.7.5
  pip_packages gitlab "python-gitlab, to check the fake GitLab" python-gitlab==8.6.0
  npm_packages slack "Slack's SDK, to check the fake Slack" \
    @slack/socket-mode@3.2.0 @slack/web-api@8.8.0
  conda_env gitea "Gitea, the real forge that tests talk to" gitea=1.25.5
  need curl "to test the sandbox's network proxy"
  need perl "to test the sandbox's limits"
  need ps "to test that a bridge's program ends"
  need_sshd
  need script "to test init in a terminal"
  need chromedriver "to test the panel in Chromium"
  npm_packages axe "axe-core, to check that the panel is accessible" axe-core@4.14.1
  pip_packages api "Schemathesis and Prometheus's parser, to check the API" \
    schemathesis==4.32.5 prometheus-client==0.27.0
  pip_packages mcp "the official MCP SDK, as a client of \`superagent mcp\`" mcp==2.4.1
  need systemd-analyze "to check the unit that \`service install\` writes"
  export SUPERAGENT_TEST_PACKAGES=$cache
}

# Real outside agents, of over a gigabyte. Links dsh, opencode, codex and codex-acp into
# $cache/peers/bin, which is put on PATH together with the Node that the last two run on.
need_peers() {
  local bin=$cache/peers/bin arch=x64
  [[ $(uname -m) == aarch64 ]] && arch=arm64
  # Its npm package names versions that were never published, so this is its single-file build.
  pip_packages dsh "DeepSeek Harness" deepseek-harness-runtime-bin==0.2.1rc2
  # The platform's own package, since the one that picks it does so in an install script.
  npm_packages opencode "opencode" "opencode-linux-$arch@1.19.5"
  npm_packages codex "Codex, and its adapter for the Agent Client Protocol" \
    @openai/codex@0.177.4 @agentclientprotocol/codex-acp@2.14.1
  mkdir -p "$bin"
  ln -sfn "$cache"/dsh/lib/python*/site-packages/deepseek_harness_runtime/runtime/deepseek-harness-*64 "$bin/dsh"
  ln -sfn "$cache/opencode/node_modules/opencode-linux-$arch/bin/opencode" "$bin/opencode"
  ln -sfn "$cache"/codex/node_modules/.bin/{codex,codex-acp} "$bin"
  PATH=$bin:$cache/bin:$PATH
  export SUPERAGENT_TEST_PACKAGES=$cache
}
