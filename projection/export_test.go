package projection

import "time"

func (d *Directory) SetClock(now func() time.Time) { d.now = now }
