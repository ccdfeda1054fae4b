# XcodeGen makes FFAI.xcodeproj from this: see docs/mobile.md.
name: FFAI
options:
  deploymentTarget: {iOS: "17.0"}
settings:
  base:
    # Set these two to your company's own.
    FFAI_BUNDLE_ID: com.example.ffai
    DEVELOPMENT_TEAM: ""
    SWIFT_VERSION: "5.0"
packages:
  FFAICore: {path: .}
targets:
  FFAI:
    type: application
    platform: iOS
    sources: [App, Shared]
    dependencies:
      - package: FFAICore
      - target: FFAIWidgets
    scheme: {}
    settings:
      base:
        PRODUCT_BUNDLE_IDENTIFIER: $(FFAI_BUNDLE_ID)
    entitlements:
      path: Generated/App.entitlements
      properties:
        aps-environment: development
    info:
      path: Generated/App.plist
      properties:
        CFBundleURLTypes: [{CFBundleURLSchemes: [ffai]}]
        NSAppTransportSecurity: {NSAllowsLocalNetworking: true}
        NSCameraUsageDescription: To take a photo when the agent asks for one and you agree.
        NSLocalNetworkUsageDescription: To reach your company's server on this network.
        NSLocationWhenInUseUsageDescription: To share where you are when the agent asks and you agree.
        NSSupportsLiveActivities: true
        UILaunchScreen: {}
        UISupportedInterfaceOrientations: [UIInterfaceOrientationPortrait, UIInterfaceOrientationPortraitUpsideDown, UIInterfaceOrientationLandscapeLeft, UIInterfaceOrientationLandscapeRight]
  FFAIWidgets:
    type: app-extension
    platform: iOS
    sources: [Widgets, Shared]
    dependencies:
      - package: FFAICore
    settings:
      base:
        PRODUCT_BUNDLE_IDENTIFIER: $(FFAI_BUNDLE_ID).widgets
    info:
      path: Generated/Widgets.plist
      properties:
        CFBundleDisplayName: FFAI
        CFBundleLocalizations: [en, zh-Hans]
        NSExtension: {NSExtensionPointIdentifier: com.apple.widgetkit-extension}
