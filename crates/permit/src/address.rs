use std::net::{IpAddr, Ipv4Addr};

/// Whether an address may lead to this machine or its own network, instead of the public internet.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_reserved = matches!(
                v4.octets(),
                [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..]
            );
            is_reserved || v4.is_private() || v4.is_loopback() || v4.is_link_local()
        }
        // These two carry an IPv4 address. Of the rest, only 2000::/3 is public.
        IpAddr::V6(v6) => match v6.segments() {
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_private(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [first, ..] => first & 0xe000 != 0x2000,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_address_is_one() {
        let is = |text: &str| is_private(text.parse().unwrap());
        let private = [
            "127.0.0.2",
            "10.1.1.1",
            "169.254.0.1",
            "100.64.0.1",
            "0.0.0.0",
            "::1",
            "fd00::1",
            "::ffff:192.168.0.1",
            "64:ff9b::7f00:1",
        ];
        assert!(private.into_iter().all(is));
        assert!(!["203.0.113.7", "2001:db8::1", "64:ff9b::cb00:7107"].into_iter().any(is));
    }
}
