package replica

var Perform = perform
