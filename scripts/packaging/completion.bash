# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Completion for ptsnap and ptsnap-lab. Commands and options come from --help, so they stay current.

# Offers the words or, by compgen's other arguments, the files that start with $cur.
_ptsnap_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

_ptsnap_offer_options() {
	_ptsnap_offer -W "$("$@" --help 2>/dev/null |
		sed -En 's/^ {2,6}(-., )?(--[a-z][a-z-]*=?).*/\2/p')"
}

# After a `--`, completes the command that follows. Fails if there is none before the cursor.
_ptsnap_offer_command() {
	local at

	for ((at = 1; at < COMP_CWORD; at++)); do
		[[ ${COMP_WORDS[at]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((at + 1))
		elif ((at + 1 == COMP_CWORD)); then
			_ptsnap_offer -c
		fi
		return 0
	done
	return 1
}

# Sets cur, and option to the word before it. bash splits --gate=always into three words.
_ptsnap_split() {
	cur=${COMP_WORDS[COMP_CWORD]}
	option=${COMP_WORDS[COMP_CWORD - 1]}
	if [[ $cur == = ]]; then
		cur=
	elif [[ $option == = ]]; then
		option=${COMP_WORDS[COMP_CWORD - 2]}
	fi
}

_ptsnap() {
	local cur option command=${COMP_WORDS[1]}

	_ptsnap_split
	_ptsnap_offer_command && return
	[[ $command != -* ]] || command=record
	if [[ $cur == -* ]]; then
		_ptsnap_offer_options "$1" "$command"
	elif ((COMP_CWORD == 1)) || [[ $option == help ]]; then
		_ptsnap_offer -W "$("$1" --help | sed -En '/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p')"
	else
		case $option in
		--gate) _ptsnap_offer -W 'kfunc aux-action always' ;;
		--tracer) _ptsnap_offer -W 'auto pt samples' ;;
		--color) _ptsnap_offer -W 'auto always never' ;;
		-w | --window) _ptsnap_offer -W 'slowest median' ;;
		--table) _ptsnap_offer -W 'windows calls' ;;
		--sort) _ptsnap_offer -W 'self total calls instructions' ;;
		mark) _ptsnap_offer -W 'open close' ;;
		-p | --pid | open | close) _ptsnap_offer -W "$(cd /proc && echo [0-9]*)" ;;
		esac
	fi
}

_ptsnap_lab() {
	local cur option

	_ptsnap_split
	_ptsnap_offer_command && return
	[[ $cur != -* ]] || _ptsnap_offer_options "$1"
}

complete -o default -F _ptsnap ptsnap
complete -o default -F _ptsnap_lab ptsnap-lab
