package container

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostOverrideVar names the host at which published ports are reached, as from inside another container.
const hostOverrideVar = "TESTCONTAINERS_HOST_OVERRIDE"

// portHost says how a published port is reached from here.
type portHost struct {
	name string     // the host to connect to
	bind netip.Addr // the engine's interface to publish on
}

// findPortHost keeps ports on loopback unless the engine is elsewhere, where its loopback cannot be reached.
func findPortHost(engine, override string) portHost {
	name := strings.Trim(override, "[]")
	if address, err := url.Parse(engine); name == "" && err == nil && slices.Contains([]string{"tcp", "http", "https", "ssh"}, address.Scheme) {
		name = address.Hostname()
	}
	ip, err := netip.ParseAddr(name)
	switch {
	case name == "" || strings.EqualFold(name, "localhost"):
		return portHost{name: loopback().String(), bind: loopback()}
	case err == nil && ip.IsLoopback():
		return portHost{name: name, bind: ip}
	case err == nil && ip.Is6():
		return portHost{name: name, bind: netip.IPv6Unspecified()}
	}
	return portHost{name: name, bind: netip.IPv4Unspecified()}
}

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }
