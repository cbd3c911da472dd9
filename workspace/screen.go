package workspace

import (
	"fmt"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/projection"
)

func errSecret(where string, s screen.Secret) error {
	return failf(CodeSecret, "nothing was shared, as line %d of %s has a secret (%s); take it out. If others may have it, run awp with --allow-secret", s.Line, where, s.Kind)
}

// codeOf returns the code for an operation that a file stands in the way of.
func codeOf(f projection.Finding) Code {
	if f.Secret {
		return CodeSecret
	}
	return CodeInvalid
}

// screenTexts refuses texts that are to leave the agent, if one has a secret that the known texts lack.
func (j *job) screenTexts(what string, texts [][]byte, known ...[]byte) error {
	if j.allowSecret {
		return nil
	}
	for _, text := range texts {
		if secret, found := screen.First(text, known...); found {
			return errSecret(what, j.asGiven(secret))
		}
	}
	return nil
}

// asGiven counts a secret's line in the text that the caller gave, of which a change may hold only a part.
func (j *job) asGiven(s screen.Secret) screen.Secret {
	for _, given := range codec.Strings(j.input) {
		if there, has := s.In(given); has {
			return there
		}
	}
	return s
}

// screenChange lets a secret pass that the change's file has already.
func (d *desk) screenChange(c projection.Change) error {
	texts := projection.OpenTexts(c)
	if d.screenTexts("", texts) == nil { // as nearly always, which spares reading the file
		return nil
	}
	file, err := d.state.File(d.idOf(c.Target()))
	if err != nil {
		return err
	}
	var known [][]byte
	if file.Exists {
		known = [][]byte{file.Version.Content, []byte(file.ID.Path)}
	}
	return d.screenTexts("the given text", texts, known...)
}

func (j *job) screenLetter(o outgoing) error {
	var texts [][]byte
	for _, p := range o.Letter.Parts {
		texts = append(texts, []byte(p.Text), fmt.Appendln(nil, p.Name, p.Lang, p.MIME))
	}
	if err := j.screenTexts("the message", append(texts, []byte(o.Letter.Subject), fmt.Appendln(nil, o.Letter.State, o.Letter.Re), []byte(o.Letter.Note))); err != nil || j.allowSecret {
		return err
	}
	for i, blob := range o.Letter.Blobs() {
		if secret, found := screen.First(o.files[i]); found {
			return errSecret(fmt.Sprintf("the file %.100q", blob.Name), secret)
		}
	}
	return nil
}
