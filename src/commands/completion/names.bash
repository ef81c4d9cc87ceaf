# shellcheck shell=bash
_laglens() {
    local line=${COMP_LINE-${COMP_WORDS[*]}} answer typed name rest
    local point=${COMP_POINT-${#line}}
    if ! answer=$(laglens __complete "${line:0:point}" "${line:point}" 2>/dev/null); then
        _laglens_options "$@"
        return
    fi
    # bash replaces only $2, which ends the word and starts after any ':' or '='.
    COMPREPLY=()
    {
        IFS= read -r typed
        while IFS= read -r name; do
            rest=${name:${#typed}}
            [[ -z $rest ]] || printf -v rest %q "$rest"
            COMPREPLY+=("${2-$typed}$rest")
        done
    } <<<"$answer"
    compopt +o default +o bashdefault 2>/dev/null
    return 0
}
