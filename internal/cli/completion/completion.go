// Package completion writes shell completion scripts from a table of commands.
// The scripts are static: pressing Tab starts no program.
package completion

import (
	"fmt"
	"strings"
)

// Command is a command, or with no name, the program without one.
type Command struct {
	Name, Summary string
	Flags         []Flag
	// Words and Files say what its arguments are.
	Words []string
	Files bool
}

// Flag is a flag. Name and Short have no dashes, and Short may be empty.
type Flag struct {
	Name, Short, Summary string
	TakesValue           bool
	// Words and Files say what its value is.
	Words []string
	Files bool
}

// Shells returns the shells that Script knows.
func Shells() []string { return []string{"bash", "zsh", "fish"} }

// Script returns the script for one of Shells. The first command is the nameless one.
func Script(shell string, commands []Command) string {
	return map[string]func([]Command) string{"bash": bash, "zsh": zsh, "fish": fish}[shell](commands)
}

func (f Flag) spellings() []string {
	if f.Short == "" {
		return []string{"--" + f.Name}
	}
	return []string{"--" + f.Name, "-" + f.Short}
}

func names(commands []Command) []string {
	var all []string
	for _, c := range commands[1:] {
		all = append(all, c.Name)
	}
	return all
}

// quote makes one word of text, in all three shells.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func bash(commands []Command) string {
	var values, arguments strings.Builder
	offer := func(words []string, files bool) string {
		if files {
			return "files=1"
		}
		return "words=" + quote(strings.Join(words, " "))
	}
	for _, c := range commands {
		var flags []string
		for _, flag := range c.Flags {
			flags = append(flags, "--"+flag.Name)
			if flag.TakesValue {
				fmt.Fprintf(&values, "    %s:%s) %s ;;\n", c.Name, strings.Join(flag.spellings(), "|"+c.Name+":"), offer(flag.Words, flag.Files))
			}
		}
		if c.Name == "" {
			c.Words = names(commands)
		}
		fmt.Fprintf(&arguments, "      %s:-*) %s ;;\n      %s:*) %s ;;\n", c.Name, offer(flags, false), c.Name, offer(c.Words, c.Files))
	}
	return fmt.Sprintf(`_chartshim() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
  local word command= words= files= head=
  # bash parts --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in %s) command=$word; break ;; esac
  done
  case $command:$previous in
%s    *) case $command:$current in
%s    esac ;;
  esac
  COMPREPLY=()
  if [[ $files ]]; then
    compopt -o filenames 2>/dev/null
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$current")
  else
    [[ $current == *,* ]] && head=${current%%,*},
    COMPREPLY=($(compgen -P "$head" -W "$words" -- "${current##*,}"))
    [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace 2>/dev/null
  fi
  return 0
}
complete -F _chartshim chartshim
`, strings.Join(names(commands), "|"), &values, &arguments)
}

func zsh(commands []Command) string {
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`).Replace
	action := func(words []string, files bool) string {
		switch {
		case files:
			return "_files"
		case len(words) > 0 && strings.HasSuffix(words[0], "="):
			return `{compadd -S "" -- ` + strings.Join(words, " ") + "}"
		case len(words) > 0:
			return "(" + strings.Join(words, " ") + ")"
		}
		return " "
	}
	flagsOf := func(c Command) string {
		var specs strings.Builder
		for _, flag := range c.Flags {
			for i, spelling := range flag.spellings() {
				spec := "*" + spelling + "[" + escape(flag.Summary) + "]"
				if flag.TakesValue {
					spec = "*" + spelling + []string{"=", "+"}[i] + "[" + escape(flag.Summary) + "]:" + flag.Name + ":" + action(flag.Words, flag.Files)
				}
				specs.WriteString(" \\\n      " + quote(spec))
			}
		}
		return specs.String()
	}
	var summaries, cases strings.Builder
	for _, c := range commands[1:] {
		summaries.WriteString("\n    " + quote(c.Name+":"+c.Summary))
		fmt.Fprintf(&cases, "    %s) _arguments%s \\\n      %s ;;\n", c.Name, flagsOf(c), quote("*:argument:"+action(c.Words, c.Files)))
	}
	return fmt.Sprintf(`#compdef chartshim
_chartshim() {
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a summaries=(%s
  )
  _arguments -C%s \
      '(-)1:command:->command' '(-)*:: :->arguments' && return
  case $state:$words[1] in
    command:*) _describe command summaries; return ;;
    :*) return 1 ;;
  esac
  case $words[1] in
%s  esac
}
if [[ $funcstack[1] == _chartshim ]]; then _chartshim "$@"; else compdef _chartshim chartshim; fi
`, &summaries, flagsOf(commands[0]), &cases)
}

func fish(commands []Command) string {
	var script strings.Builder
	fmt.Fprintf(&script, `function __chartshim_in
    for word in (commandline -opc)[2..]
        if contains -- $word %s
            test $word = "$argv"
            return
        end
    end
    test -z "$argv"
end
complete -c chartshim -f
`, strings.Join(names(commands), " "))
	offer := func(words []string, files bool) string {
		if files {
			return " -F"
		}
		return " -f -a " + quote(strings.Join(words, " "))
	}
	for _, c := range commands {
		complete := "complete -c chartshim -n " + quote(strings.TrimSpace("__chartshim_in "+c.Name))
		if c.Name != "" {
			fmt.Fprintf(&script, "complete -c chartshim -n __chartshim_in -a %s -d %s\n%s%s\n", c.Name, quote(c.Summary), complete, offer(c.Words, c.Files))
		}
		for _, flag := range c.Flags {
			script.WriteString(complete + " -l " + flag.Name)
			if flag.Short != "" {
				script.WriteString(" -s " + flag.Short)
			}
			if flag.TakesValue {
				script.WriteString(" -r" + offer(flag.Words, flag.Files))
			}
			script.WriteString(" -d " + quote(flag.Summary) + "\n")
		}
	}
	return script.String()
}
