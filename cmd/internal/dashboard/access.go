package dashboard

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may use the dashboard.
type Access struct {
	Token string
	// Hosts are the names by which it may be reached, besides localhost and any IP address.
	Hosts []string

	// root is the path that every page is under, such as /3kq7…/. It is random, and the cookie is for that path alone.
	// A browser sends a cookie to every port of a host, but a server on another port cannot guess the path.
	root string
	// session is the cookie's value. It is not the token, which would also tell the path.
	session string
}

const cookieName = "awp-dashboard"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

func (a Access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			out.Header().Set(name, value)
		}
		host := &url.URL{Host: r.Host}
		page, isUnderRoot := strings.CutPrefix(r.URL.EscapedPath(), a.root)
		switch {
		case !a.knows(host.Hostname()):
			http.Error(out, "This dashboard does not accept that host name. Use the address that it printed, or start it with --allow-host NAME.", http.StatusForbidden)
		case isForeign(r):
			http.Error(out, "This request was refused, because it comes from another site's page.", http.StatusForbidden)
		case same(r.URL.Query().Get("token"), a.Token) && r.Method == http.MethodGet:
			cookie := &http.Cookie{Name: cookieName, Value: a.session, Path: a.root, HttpOnly: true, SameSite: http.SameSiteLaxMode} //nolint:gosec // it is served over plain HTTP
			http.SetCookie(out, cookie)
			query := r.URL.Query()
			query.Del("token")
			a.redirect(out, r, strings.TrimSuffix(page+"?"+query.Encode(), "?"))
		case isUnderRoot && slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return same(c.Value, a.session) }):
			r.Body = http.MaxBytesReader(out, r.Body, 4<<20)
			http.StripPrefix(strings.TrimSuffix(a.root, "/"), next).ServeHTTP(out, r)
		default:
			http.Error(out, "Open the address that awp dashboard printed. The address includes a token, which changes each time the dashboard starts.", http.StatusUnauthorized)
		}
	})
}

func same(given, secret string) bool {
	return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// knows refuses other names, since a web page can point its own at this machine.
func (a Access) knows(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	is := func(name string) bool { return strings.EqualFold(name, host) }
	return notAddress == nil || is("localhost") || slices.ContainsFunc(a.Hosts, is)
}

// isForeign reports whether another origin's page made a request. A link from one may be followed.
func isForeign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(from.Host, r.Host)
	}
	return r.Method != http.MethodGet && r.Method != http.MethodHead || strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// redirect leads to a page, whose path may or may not start with the root.
func (a Access) redirect(out http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(out, r, a.root+strings.TrimLeft(strings.TrimPrefix(path, a.root), `/\`), http.StatusSeeOther)
}
