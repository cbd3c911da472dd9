package protocol

// MaxLetterText is the limit of a letter's text.
const MaxLetterText = 1 << 20

// The kinds of a letter's part.
const (
	PartText = "text"
	PartCode = "code"
	PartData = "data"
	PartBlob = "blob"
)

// The capabilities that mean something to awp itself.
const (
	CapExec      = "exec"
	CapReadFile  = "fs:read"
	CapWriteFile = "fs:write"
	CapAdmin     = "admin"
	CapIntroduce = "introduce"
)
