package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/awp/awp/workspace"
)

// statuses has those of the codes that are not the server's own failure.
var statuses = map[workspace.Code]int{
	workspace.CodeInvalid:      http.StatusBadRequest,
	workspace.CodeUnauthorized: http.StatusUnauthorized,
	workspace.CodeForbidden:    http.StatusForbidden,
	workspace.CodeNotFound:     http.StatusNotFound,
	workspace.CodeExists:       http.StatusConflict,
	workspace.CodeHeld:         http.StatusConflict,
	workspace.CodeSuperseded:   http.StatusConflict,
	workspace.CodeNoneReady:    http.StatusConflict,
	workspace.CodeStaleCursor:  http.StatusGone,
	workspace.CodeTooLarge:     http.StatusRequestEntityTooLarge,
	workspace.CodeSecret:       http.StatusUnprocessableEntity,
	workspace.CodeKeyReused:    http.StatusUnprocessableEntity,
	workspace.CodeTooMany:      http.StatusTooManyRequests,
	workspace.CodeRefused:      http.StatusBadGateway,
	workspace.CodeNoHub:        http.StatusServiceUnavailable,
	workspace.CodeNoDaemon:     http.StatusServiceUnavailable,
	workspace.CodeNoWitness:    http.StatusServiceUnavailable,
	workspace.CodeMissingParts: http.StatusServiceUnavailable,
	workspace.CodeBusy:         http.StatusServiceUnavailable,
	workspace.CodeFrozen:       http.StatusServiceUnavailable,
	workspace.CodeInterrupted:  http.StatusServiceUnavailable,
	workspace.CodeDiskFull:     http.StatusInsufficientStorage,
}

// StatusOf returns the HTTP status that an error is answered with.
func StatusOf(err error) int {
	return cmp.Or(statuses[workspace.ErrorOf(err).Code], http.StatusInternalServerError)
}

type errorBody struct {
	Error workspace.Error `json:"error"`
}

func failure(code workspace.Code, format string, args ...any) *workspace.Error {
	return &workspace.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func encodeError(err error) []byte {
	body, _ := json.Marshal(errorBody{*workspace.ErrorOf(err)}) // it is only texts and times
	return body
}

// causeOf returns why a request was cut off, if the gate did that, and otherwise err.
func causeOf(ctx context.Context, err error) error {
	if cause, is := errors.AsType[*workspace.Error](context.Cause(ctx)); is {
		return cause
	}
	return err
}

func wrongMethod(w http.ResponseWriter, allowed string) error {
	w.Header().Set("Allow", allowed)
	respond(w, http.StatusMethodNotAllowed, encodeError(failure(workspace.CodeInvalid, "this route takes only %s", allowed)))
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="awp"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	respond(patientWriter{w}, status, encodeError(err))
}

func respond(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(body) //nolint:gosec // it is JSON, and says so; an error means that the client has gone
	_, _ = w.Write([]byte("\n"))
}
