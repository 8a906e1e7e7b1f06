# Completion of tacho for bash, with bash-completion. src/cli/completion.h describes the answers.
# shellcheck shell=bash

# Bash splits words at = and :, so it counts more of them.
_tacho_pieces_before() {
	local IFS='' pieces=0 wanted
	wanted=${words[*]:0:$1}
	local -a first=()
	while [[ ${first[*]} != "$wanted" ]] && ((pieces < COMP_CWORD)); do
		first+=("${COMP_WORDS[pieces++]}")
	done
	echo "$pieces"
}

_tacho() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword kind number program
	local -a answer
	_init_completion -n =: || return
	program=${words[0]/#\~\//$HOME/}
	mapfile -t answer < <("$program" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
	read -r kind number <<<"${answer[0]-}"
	case $kind in
	command)
		_command_offset "$(_tacho_pieces_before $((number + 1)))"
		;;
	files | directories)
		cur=${cur:number}
		if [[ $kind == files ]]; then _filedir; else _filedir -d; fi
		;;
	words)
		local done=${cur%"$2"} line
		for line in "${answer[@]:1}"; do
			line=${line%%$'\t'*}
			COMPREPLY+=("${line#"$done"}")
		done
		;;
	esac
}

complete -F _tacho tacho
