package harness

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// hook is a subcommand of awp hook.
type hook string

const (
	sessionStart hook = "session-start"
	inbox        hook = "inbox"
	stop         hook = "stop"
)

// event is a harness's name for the moment at which a hook runs.
type event struct {
	name string
	hook hook
}

func (e event) path() jsonPath { return jsonPath{"hooks", e.name} }

func (e event) command(bin, format string) string {
	return shellescape.Quote(bin) + " hook " + string(e.hook) + " --format " + format
}

type handler struct {
	Type       string `json:"type,omitempty"`
	Command    string `json:"command,omitempty"`
	Bash       string `json:"bash,omitempty"`
	Timeout    int    `json:"timeout,omitempty"`
	TimeoutSec int    `json:"timeoutSec,omitempty"`
}

// jsonHooks is our handlers in a JSON file, under hooks.EVENT. They have no matcher, and so run for every tool.
type jsonHooks struct {
	events []event
	// handler lacks only its command.
	handler handler
	// grouped is set where an event lists groups, each with its handlers under "hooks".
	grouped bool
	// versioned is set where the file must have "version": 1.
	versioned bool
	// bash is set where that is the name of a handler's command.
	bash bool
}

var versionPath = jsonPath{"version"}

func (jsonHooks) part() Part { return Hooks }

// ownHandler is a handler of ours, found in a file.
type ownHandler struct {
	path jsonPath
	// suffix is what the user has added to its command.
	suffix string
}

func (h jsonHooks) commandPath(handler jsonPath) jsonPath {
	if h.bash {
		return handler.child("bash")
	}
	return handler.child("command")
}

func (h jsonHooks) find(d *jsonDoc, e event, r registration) (found []ownHandler) {
	handlers := d.children(e.path())
	if h.grouped {
		handlers = nil
		for _, group := range d.children(e.path()) {
			handlers = append(handlers, d.children(group.child("hooks"))...)
		}
	}
	for _, path := range handlers {
		command := strings.Join(d.words(h.commandPath(path)), " ")
		for _, bin := range r.bins() {
			if suffix, isOurs := strings.CutPrefix(command, e.command(bin, r.harness)); isOurs {
				found = append(found, ownHandler{path, suffix})
				break
			}
		}
	}
	return found
}

func (h jsonHooks) add(text string, r registration) (string, error) {
	d := parseJSON(text)
	if h.versioned {
		d.put(versionPath, 1)
	}
	for _, e := range h.events {
		command, found := e.command(r.bin, r.harness), h.find(d, e, r)
		if len(found) == 0 {
			d.push(e.path(), h.element(command))
		}
		for _, own := range found {
			d.setString(h.commandPath(own.path), command+own.suffix)
		}
	}
	return d.text, d.err
}

// element returns what an event's array gets.
func (h jsonHooks) element(command string) any {
	fresh := h.handler
	if h.bash {
		fresh.Bash = command
	} else {
		fresh.Command = command
	}
	if h.grouped {
		return map[string][]handler{"hooks": {fresh}}
	}
	return fresh
}

func (h jsonHooks) drop(text, before string, r registration) (string, error) {
	d, old := parseJSON(text), parseJSON(before)
	for _, e := range h.events {
		for _, own := range slices.Backward(h.find(d, e, r)) { // so that the indexes hold
			d.delete(own.path)
			if siblings, _ := own.path.split(); h.grouped && d.isEmpty(siblings) {
				group, _ := siblings.split()
				d.delete(group)
			}
			d.prune(e.path(), old)
		}
	}
	if h.versioned && d.text != text && d.find(jsonPath{"hooks"}) == nil && old.find(versionPath) == nil {
		d.delete(versionPath)
	}
	return d.text, d.err
}
