package letter

import (
	"errors"
	"os/exec"
)

func confine(*exec.Cmd) (end func(), err error) {
	return nil, errors.New("exec is not served on Windows, where its ceilings are not kept")
}
