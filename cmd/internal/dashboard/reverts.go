package dashboard

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func revertRequest(fields url.Values) workspace.RevertRequest {
	text := func(name string) string { return strings.TrimSpace(fields.Get(name)) }
	return workspace.RevertRequest{
		Agent: text("agent"), Since: text("since"), Until: text("until"), Events: strings.Fields(text("event")), Path: text("path"),
		HandEdits: text("handEdits") != "",
	}
}

// pinned returns a time that does not move on before the revert is applied, as a duration would.
func pinned(text string, parse func(string, time.Time) (time.Time, error)) string {
	moment, err := parse(text, time.Now())
	if err != nil || text == "" {
		return text
	}
	return protocol.LastOccurrence(text, moment, time.Now()).Format(time.RFC3339Nano)
}

func revertPage(v *visit) (view, error) {
	req := revertRequest(v.r.URL.Query())
	data := struct {
		Request  workspace.RevertRequest
		Plan     *workspace.RevertResult
		Failure  error
		Reverted paged[audit.Entry]
		Files    paged[workspace.RevertedFile]
		Left     paged[workspace.Leftover]
	}{}
	req.Since, req.Until = pinned(req.Since, protocol.ParseMoment), pinned(req.Until, protocol.ParseLastMoment)
	if data.Request = req; len(req.Events) > 0 || req.Agent != "" && req.Since != "" {
		plan, err := v.w.Revert(v.r.Context(), req)
		if data.Failure = err; err == nil {
			data.Plan, data.Reverted = &plan, pageOf(v, "events", plan.Reverted, 20)
			data.Files, data.Left = pageOf(v, "page", plan.Files, 20), pageOf(v, "left", plan.Left, 20)
		}
	}
	return view{template: "revert", Title: "Revert", Data: data, IsStill: true}, nil
}

func applyRevert(o order) (string, error) {
	req := revertRequest(o.PostForm)
	if req.Apply, req.Plan = true, o.text("version"); req.Plan == "" {
		return "", hasChanged("the plan")
	}
	r, err := o.w.Revert(o.ctx, req)
	if err == nil && !r.Applied {
		err = hasChanged("the plan")
	}
	return fmt.Sprintf("Taken back. Events: %d. Files: %d.", len(r.Reverted), len(r.Files)), err
}
