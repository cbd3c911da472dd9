// Package provider has the models of OpenAI and Anthropic, on their own SDKs, which also do the retrying.
// It is apart from package experiment so that a program with another model need not carry them.
package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/awp/awp/experiment"
	"github.com/awp/awp/workspace"
)

const retries = 4

var errRefused = errors.New("the model refused to answer")

func cutOff(reason string) error { return fmt.Errorf("the model's reply was cut off (%s)", reason) }

// keyIn keeps an SDK from looking elsewhere for credentials.
func keyIn(variable string) (string, error) {
	key := strings.TrimSpace(os.Getenv(variable))
	if key == "" {
		return "", &workspace.Error{Code: workspace.CodeInvalid, Message: variable + " is not set; set it to your API key, or to x for a local server that needs no key"}
	}
	return key, nil
}

// classified marks the failures that are the setup's, and so would befall every task.
func classified(err error, status int, prefix string) error {
	dial, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound, isNetwork && dial.Op == "dial" && !dial.Timeout():
		return fmt.Errorf("%w: %.400s; check %s_API_KEY, %[3]s_BASE_URL and the model's name", experiment.ErrUnusable, strings.Join(strings.Fields(err.Error()), " "), prefix)
	}
	return err
}

// asObject stands in for malformed arguments in a history, which servers refuse. The call's result says what was wrong.
func asObject(arguments string) json.RawMessage {
	if !json.Valid([]byte(arguments)) || !strings.HasPrefix(strings.TrimSpace(arguments), "{") {
		return json.RawMessage("{}")
	}
	return json.RawMessage(arguments)
}
