#!/usr/bin/env bash
# The entry point for TPM. It fills #{tmbridge_status} in the status line, and binds the popup to @tmbridge-popup-key.
set -eu

option() { tmux show-option -gqv "$1"; }

# tmux takes a closing semicolon for the end of a command.
as_argument() { printf '%s' "${1/%;/\\;}"; }

# A tmux server's PATH often lacks pipx's folder.
find_command() {
    local in_clone
    in_clone="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/.venv/bin/tmbridge"
    command -v tmbridge || command -v "$HOME/.local/bin/tmbridge" || command -v "$in_clone" ||
        echo "$HOME/.local/bin/tmbridge"
}

# The path stays in an option, so that nothing in it is read as a format or as shell syntax.
if [ -z "$(option @tmbridge-command)" ]; then
    tmux set-option -g @tmbridge-command "$(find_command)"
fi

placeholder='#{tmbridge_status}'
status='#(#{q:@tmbridge-command} status --line 2>/dev/null || echo tmbridge: not installed)'
for name in status-left status-right; do
    value=$(option "$name")
    if [[ $value == *"$placeholder"* ]]; then
        value=${value//"$placeholder"/$status}
        tmux set-option -g "$name" "$(as_argument "$value")"
    fi
done

key=$(option @tmbridge-popup-key)
if [ -n "$key" ]; then
    tmux bind-key -- "$(as_argument "$key")" display-popup -EE -w 90% -h 90% \
        "sh -c 'exec \"\$(tmux show-option -gqv @tmbridge-command)\" top'"
fi
