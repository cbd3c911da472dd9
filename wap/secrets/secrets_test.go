package secrets

import "testing"

var set = In([]string{
	"API_TOKEN=hunter2-hunter2", "db_pass=12345678", "SSH_KEY=first line\nsecond line\n", "DATABASE_URL=postgres://app:p@ssword@db/app",
	"USE_AUTH=true", "GIT_AUTHOR_NAME=Planner", "PWD=/home/agent", "KEYBOARD=dvorak",
})

func TestMasks(t *testing.T) {
	got := set.Mask("hunter2-hunter2 second line p@ssword true Planner /home/agent dvorak https://u:pw@host/x")
	if got != "[$API_TOKEN] [$SSH_KEY] [$DATABASE_URL] true Planner /home/agent dvorak https://u:[password]@host/x" {
		t.Error(got)
	}
	if got := string(set.MaskJSON([]byte(`{"a":["x\u0068unter2-hunter2",12345678,1.50]}`))); got != `{"a":["x[$API_TOKEN]","[$db_pass]",1.50]}` {
		t.Error(got)
	}
}
