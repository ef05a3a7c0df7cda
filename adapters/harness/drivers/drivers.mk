# Each adapters/NAME/driver.ini says how to start a built-in driver. loopcheck finds them by name.
DRIVERS := $(patsubst adapters/%/driver.ini,%,$(wildcard adapters/*/driver.ini))
PRODUCTS += $(DRIVERS:%=$(PRIVATE)/%.driver)
$(PRIVATE)/%.driver: adapters/%/driver.ini
	$(call say,copy) cp $< $@
