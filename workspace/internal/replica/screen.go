package replica

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
)

// ErrSecret refuses a text that has one.
func ErrSecret(where string, s screen.Secret) error {
	return op.Failf(op.CodeSecret, "nothing was shared, as line %d of %s has a secret (%s); remove the secret. "+
		"If others may read it, repeat the command with --allow-secret", s.Line, where, s.Kind)
}

// codeOf returns the code for an operation that a file stands in the way of.
func codeOf(f projection.Finding) op.Code {
	if f.Secret {
		return op.CodeSecret
	}
	return op.CodeInvalid
}

// ScreenTexts refuses texts that are to leave the agent, if one has a secret that the known texts lack.
func (j *Job) ScreenTexts(what string, texts [][]byte, known ...[]byte) error {
	if j.AllowSecret {
		return nil
	}
	for _, text := range texts {
		if secret, found := screen.First(text, known...); found {
			return ErrSecret(what, j.asGiven(secret))
		}
	}
	return nil
}

// asGiven counts a secret's line in the text that the caller gave, of which a change may hold only a part.
func (j *Job) asGiven(s screen.Secret) screen.Secret {
	for _, given := range codec.Strings(j.input) {
		if there, has := s.In(given); has {
			return there
		}
	}
	return s
}

// ScreenChange lets a secret pass that the change's file has already.
func (tx *Txn) ScreenChange(c projection.Change) error {
	texts := projection.OpenTexts(c)
	if tx.Job.ScreenTexts("", texts) == nil { // as nearly always, which spares reading the file
		return nil
	}
	file, err := tx.State.File(projection.FileOf(tx.Me, c))
	if err != nil {
		return err
	}
	var known [][]byte
	if file.Exists {
		known = [][]byte{file.Version.Content, []byte(file.ID.Path)}
	}
	return tx.Job.ScreenTexts("the given text", texts, known...)
}
