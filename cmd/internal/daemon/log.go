package daemon

import "os"

// logFile is a log that moves to NAME.1 when it has grown large, in place of the one before.
type logFile string

const largestLog = 4 << 20

func (l logFile) open() (*os.File, error) {
	if info, err := os.Stat(string(l)); err == nil && info.Size() > largestLog {
		_ = os.Rename(string(l), string(l)+".1") // or else it only grows
	}
	return os.OpenFile(string(l), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (l logFile) Write(line []byte) (int, error) {
	f, err := l.open()
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Write(line)
}
