package attempts

var FlushStep = flushStep
