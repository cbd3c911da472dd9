// Package wapserver is the HTTP face of a workspace's WAP records.
package wapserver

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

const route = "/v1/records"

// Handler serves a workspace to those with a token or, if that is empty, to the programs on this machine.
func Handler(w *workspace.Workspace, token string) http.Handler {
	s, routes := server{w}, http.NewServeMux()
	routes.Handle("POST "+route, endpoint(s.submit))
	routes.Handle("GET "+route, endpoint(s.list))
	routes.Handle("GET "+route+"/{digest}", endpoint(s.get))
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case token == "" && !isLoopback(r.Host): // a web page can point its own name here
			refusal(http.StatusForbidden, workspace.CodeForbidden, "without a token, use the host localhost or 127.0.0.1").write(out)
		case token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 0):
			out.Header().Set("WWW-Authenticate", "Bearer")
			refusal(http.StatusUnauthorized, workspace.CodeForbidden, "send the header Authorization: Bearer, with the token that awp wap serve printed").write(out)
		default:
			r.Body = http.MaxBytesReader(out, r.Body, 2*wap.MaxSize)
			routes.ServeHTTP(out, r)
		}
	}))
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback()
}

type reply struct {
	status   int
	location string
	body     json.RawMessage
}

func (r reply) write(out http.ResponseWriter) {
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("X-Content-Type-Options", "nosniff")
	if r.location != "" {
		out.Header().Set("Location", r.location)
	}
	out.WriteHeader(r.status)
	_, _ = out.Write(r.body)
}

func refusal(status int, code workspace.Code, message string) reply {
	return reply{status: status, body: wap.JSON(struct {
		Error workspace.Error `json:"error"`
	}{workspace.Error{Code: code, Message: message}})}
}

var statuses = map[workspace.Code]int{
	workspace.CodeInvalid: http.StatusBadRequest, workspace.CodeForbidden: http.StatusForbidden, workspace.CodeExists: http.StatusConflict,
	workspace.CodeSecret: http.StatusBadRequest,
}

type endpoint func(*http.Request) (reply, error)

func (e endpoint) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	answer, err := e(r)
	if err != nil {
		failure := workspace.ErrorOf(err)
		answer = refusal(cmp.Or(statuses[failure.Code], http.StatusInternalServerError), failure.Code, failure.Message)
	}
	answer.write(out)
}

type server struct{ w *workspace.Workspace }

func (s server) submit(r *http.Request) (reply, error) {
	data, err := io.ReadAll(r.Body)
	if _, isLarge := errors.AsType[*http.MaxBytesError](err); isLarge {
		return refusal(http.StatusRequestEntityTooLarge, workspace.CodeInvalid, fmt.Sprintf("the request is past the limit of %d MiB for a record", wap.MaxSize>>20)), nil
	}
	record, invalid := wap.Parse(data)
	if err = cmp.Or(err, invalid); err != nil {
		return refusal(http.StatusBadRequest, workspace.CodeInvalid, "the record is not valid: "+err.Error()), nil
	}
	stored, err := s.w.SubmitRecord(r.Context(), record)
	answer := reply{http.StatusOK, route + "/" + stored.Digest, wap.JSON(stored)}
	if stored.Created {
		answer.status = http.StatusCreated
	}
	return answer, err
}

func (s server) get(r *http.Request) (reply, error) {
	page, err := s.w.StoredRecords(r.Context(), workspace.StoredRequest{Digest: "sha256:" + strings.TrimPrefix(strings.ToLower(r.PathValue("digest")), "sha256:")})
	if len(page.Records) > 0 {
		return reply{status: http.StatusOK, body: page.Records[0]}, err
	} else if page.Redacted > 0 {
		return refusal(http.StatusGone, workspace.CodeNotFound, "the record was redacted, and no longer verifies"), err
	}
	return refusal(http.StatusNotFound, workspace.CodeNotFound, "no record has that digest"), err
}

func (s server) list(r *http.Request) (reply, error) {
	query := r.URL.Query()
	req := workspace.StoredRequest{Type: wap.Type(query.Get("type")), After: query.Get("after")}
	var err error
	if req.Limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), "0")); err != nil {
		return refusal(http.StatusBadRequest, workspace.CodeInvalid, "the limit must be a whole number"), nil
	} else if !slices.Contains([]wap.Type{"", wap.TypeCommitment, wap.TypeExperience, wap.TypeSequence, wap.TypeReceipt}, req.Type) {
		return refusal(http.StatusBadRequest, workspace.CodeInvalid, "the type must be commitment, experience, sequence or receipt"), nil
	}
	page, err := s.w.StoredRecords(r.Context(), req)
	return reply{status: http.StatusOK, body: wap.JSON(page)}, err
}
