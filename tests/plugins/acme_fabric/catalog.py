from designer.plugins import catalog_entries

ENTRIES = catalog_entries(
    {
        "link_types": {"acme-link": {"tier": "scale-up", "bandwidth_GBps": 100}},
        "parts": {"acme-x1": {"like": "h100-sxm", "ports": {"acme-link": 7}, "power_w": 500}},
    }
)
